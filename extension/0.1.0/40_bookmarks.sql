-- Named bookmarks, for loads that users write by hand. Dumped.
CREATE TABLE incremental_load.bookmark_definition (
    name text COLLATE "C" PRIMARY KEY,
    -- An empty view on the sources. Through it the server keeps the bookmark's owner, and lets a
    -- source be dropped only with CASCADE.
    anchor regclass NOT NULL UNIQUE,
    sources regclass[] NOT NULL
);
-- An anchor can be dropped while event triggers are off, and its OID must not reach another cluster.
SELECT pg_catalog.pg_extension_config_dump('incremental_load.bookmark_definition',
    'WHERE anchor IN (SELECT oid FROM pg_catalog.pg_class)');

CREATE FUNCTION incremental_load.create_bookmark(name text, sources regclass[]) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_create_bookmark';
COMMENT ON FUNCTION incremental_load.create_bookmark IS
    'starts tracking tables for a hand-written load';

CREATE FUNCTION incremental_load.advance_bookmark(name text)
    RETURNS TABLE (needs_full boolean, reason text) ROWS 1
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_advance_bookmark';
COMMENT ON FUNCTION incremental_load.advance_bookmark IS
    'opens the next window of a bookmark: all that was committed since the last one';

CREATE FUNCTION incremental_load.changes(name text, source anyelement)
    RETURNS TABLE (change text, data anyelement)
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_changes';
COMMENT ON FUNCTION incremental_load.changes IS
    'the rows that were added to and removed from a source in the window of a bookmark';

CREATE FUNCTION incremental_load.drop_bookmark(name text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_drop_bookmark';
COMMENT ON FUNCTION incremental_load.drop_bookmark IS 'ends a bookmark';

CREATE FUNCTION incremental_load.list_bookmarks()
    RETURNS TABLE (name text, sources regclass[], advanced_at timestamptz, pending_changes bigint,
                   target regclass, owner regrole) ROWS 20
    LANGUAGE c AS 'MODULE_PATHNAME', 'incremental_load_list_bookmarks';
COMMENT ON FUNCTION incremental_load.list_bookmarks IS 'internal: the rows of the view bookmarks';

CREATE VIEW incremental_load.bookmarks AS SELECT * FROM incremental_load.list_bookmarks();
COMMENT ON VIEW incremental_load.bookmarks IS 'your named bookmarks, and those of your loads';
GRANT SELECT ON incremental_load.bookmarks TO PUBLIC;
