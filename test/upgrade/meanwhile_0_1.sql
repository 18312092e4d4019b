-- With the new library and the old extension, nothing is taken for certain, and writers and DDL go on.
SET search_path = "the site";
DO $$ BEGIN
    PERFORM acer.probability('EXISTS (TABLE readings)');
    RAISE 'an answer was given without the declarations';
EXCEPTION WHEN object_not_in_prerequisite_state THEN
END $$;
UPDATE readings SET id = id WHERE id = 500;
CREATE TABLE passing (x int);
ALTER TABLE passing ALTER x TYPE text;
SELECT acer.create_view('passing_view', 'TABLE passing') \gset
DROP VIEW passing_view;
DROP TABLE passing;
