-- What must read the same before and after, by any way of upgrading.
\pset format unaligned
SELECT acer.check('events_acer');
SELECT trim(line) FROM acer.explain('TABLE pairs') AS line WHERE line LIKE '%Index:%';
SELECT * FROM pairs ORDER BY who, ts;
TABLE called;
SELECT name, position, ARRAY(SELECT unnest(reads)::text ORDER BY 1), produces, statement FROM acer.rules;
SELECT name, evaluation FROM acer.rules WHERE name IN ('paired', 'busy');
SELECT who, ts, probability::real FROM acer.infer(NULL::paired);
SELECT period, probability::real FROM acer.infer(NULL::busy, method => 'exact');
SELECT event_type, threshold, method, confidence, width, seed FROM acer.watches ORDER BY event_type::text;
SELECT * FROM acer.alerts ORDER BY id;
