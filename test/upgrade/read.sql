-- What must read the same before and after.
\pset format unaligned
SELECT acer.check('events_acer');
SELECT * FROM acer.index_stats('events_acer');
SELECT trim(line) FROM acer.explain('TABLE pairs') AS line WHERE line LIKE '%Index:%';
TABLE pairs;
SELECT name, position, reads, produces, statement, evaluation FROM acer.rules;
SELECT * FROM acer.infer(NULL::paired);
SELECT * FROM acer.infer(NULL::busy, method => 'sample', seed => 1);
SELECT event_type, threshold, method, seed, backlog FROM acer.watches ORDER BY event_type::text;
SELECT * FROM acer.alerts ORDER BY id;
