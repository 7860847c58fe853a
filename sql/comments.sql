-- Every routine and view has a comment, so that \df+ and \dv+ are a reference.
SELECT count(*) > 30 AS found_them,
    array_agg(pg_describe_object(classid, objid, 0))
        FILTER (WHERE obj_description(objid, classid::regclass::name) IS NULL) AS without_comment
FROM pg_depend
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'incremental_load') AND deptype = 'e'
    AND (classid = 'pg_proc'::regclass OR objid IN (SELECT oid FROM pg_class WHERE relkind = 'v'));
