\echo Use "CREATE EXTENSION incremental_load" to load this file. \quit

-- Everyone may call the routines, which check rights themselves. The tables stay private.
GRANT USAGE ON SCHEMA incremental_load TO PUBLIC;
