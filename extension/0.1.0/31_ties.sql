-- Additive totals keep min() and max() with the number of rows that tie for them.

CREATE FUNCTION incremental_load.ties_add_least(internal, anyelement, bigint) RETURNS internal
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'incremental_load_ties_add_least';
CREATE FUNCTION incremental_load.ties_add_greatest(internal, anyelement, bigint) RETURNS internal
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'incremental_load_ties_add_greatest';
CREATE FUNCTION incremental_load.ties_combine(internal, internal) RETURNS internal
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'incremental_load_ties_combine';
CREATE FUNCTION incremental_load.ties_serialize(internal) RETURNS bytea STRICT
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'incremental_load_ties_serialize';
CREATE FUNCTION incremental_load.ties_deserialize(bytea, internal) RETURNS internal STRICT
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'incremental_load_ties_deserialize';
CREATE FUNCTION incremental_load.ties_result(internal) RETURNS bigint STRICT
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'incremental_load_ties_result';

CREATE AGGREGATE incremental_load.ties_at_least(value anyelement, weight bigint) (
    SFUNC = incremental_load.ties_add_least, STYPE = internal, SSPACE = 64,
    COMBINEFUNC = incremental_load.ties_combine, SERIALFUNC = incremental_load.ties_serialize,
    DESERIALFUNC = incremental_load.ties_deserialize, FINALFUNC = incremental_load.ties_result,
    PARALLEL = SAFE);
CREATE AGGREGATE incremental_load.ties_at_greatest(value anyelement, weight bigint) (
    SFUNC = incremental_load.ties_add_greatest, STYPE = internal, SSPACE = 64,
    COMBINEFUNC = incremental_load.ties_combine, SERIALFUNC = incremental_load.ties_serialize,
    DESERIALFUNC = incremental_load.ties_deserialize, FINALFUNC = incremental_load.ties_result,
    PARALLEL = SAFE);

COMMENT ON AGGREGATE incremental_load.ties_at_least(anyelement, bigint) IS
    'internal: how many rows surely have the least value';
COMMENT ON AGGREGATE incremental_load.ties_at_greatest(anyelement, bigint) IS
    'internal: how many rows surely have the greatest value';
COMMENT ON FUNCTION incremental_load.ties_add_least IS 'internal: a step of ties_at_least';
COMMENT ON FUNCTION incremental_load.ties_add_greatest IS 'internal: a step of ties_at_greatest';
COMMENT ON FUNCTION incremental_load.ties_combine IS 'internal: unites two counts of ties';
COMMENT ON FUNCTION incremental_load.ties_serialize IS 'internal: sends a count of ties';
COMMENT ON FUNCTION incremental_load.ties_deserialize IS 'internal: receives a count of ties';
COMMENT ON FUNCTION incremental_load.ties_result IS 'internal: ends a count of ties';
