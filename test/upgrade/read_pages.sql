-- What must read the same too, where the files are kept.
\pset format unaligned
SELECT * FROM acer.index_stats('events_acer');
SELECT event_type, backlog FROM acer.watches ORDER BY event_type::text;
