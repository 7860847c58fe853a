-- merged(staging, target, further arguments) shows the counts of a merge that are not 0.
\pset format unaligned
\pset null NULL
\set SHOW_CONTEXT never
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
CREATE FUNCTION merged(staging text, target text, arguments text DEFAULT '') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    result json;
BEGIN
    EXECUTE format('SELECT to_json(m) FROM incremental_load.merge(%L, %L%s) m',
                   staging, target, ', ' || nullif(arguments, '')) INTO result;
    RETURN (SELECT coalesce(string_agg(value || ' ' || key, ', '), 'nothing')
            FROM json_each_text(result)
            WHERE key IN ('inserted', 'updated', 'deleted', 'unchanged', 'stale', 'rejected')
                AND value <> '0');
END $$;
-- The same for rows given as a VALUES list, which replace those of the table "staging".
CREATE FUNCTION feed(rows text, target text, arguments text DEFAULT '') RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM staging;
    IF rows <> '' THEN EXECUTE 'INSERT INTO staging VALUES ' || rows; END IF;
    RETURN merged('staging', target, arguments);
END $$;
\pset tuples_only on
