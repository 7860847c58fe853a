-- follow(bookmark, source) advances the bookmark and keeps a copy of the source from changes()
-- alone, or from the table when the bookmark asks for that. It fails if the copy is then wrong.
CREATE TABLE mirror (bookmark text, data text, copies bigint);
CREATE FUNCTION follow(bookmark text, source regclass) RETURNS text LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    step record;
    added bigint;
    removed bigint;
    wrong text;
BEGIN
    SELECT * INTO step FROM incremental_load.advance_bookmark(bookmark);
    IF step.needs_full THEN
        DELETE FROM mirror m WHERE m.bookmark = bookmark;
        EXECUTE format('INSERT INTO mirror SELECT $1, s::text, 1 FROM %s s', source) USING bookmark;
        RETURN 'full: ' || step.reason;
    END IF;
    EXECUTE format($sql$
        WITH applied AS (
            INSERT INTO mirror
            SELECT $1, data::text, CASE change WHEN 'added' THEN 1 WHEN 'removed' THEN -1 END
            FROM incremental_load.changes($1, NULL::%s) RETURNING copies)
        SELECT count(*) FILTER (WHERE copies > 0), count(*) FILTER (WHERE copies < 0) FROM applied
        $sql$, source) INTO added, removed USING bookmark;
    EXECUTE format($sql$
        SELECT data FROM (SELECT data, copies FROM mirror WHERE bookmark = $1
                          UNION ALL SELECT s::text, -1 FROM %s s) both_sides
        GROUP BY data HAVING sum(copies) <> 0
        $sql$, source) INTO wrong USING bookmark;
    IF wrong IS NOT NULL THEN
        RAISE 'the changes of % do not add up for row %', source, left(wrong, 100);
    END IF;
    RETURN format('%s added, %s removed', added, removed);
END $$;
