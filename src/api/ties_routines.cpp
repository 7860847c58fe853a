// The aggregates ties_at_least and ties_at_greatest. They run for every row, so they are server
// code throughout, with no border to cross.
//
// They give a number of rows that surely have the extreme, spelled as min() or max() gives it.
// Where equal values differ, as 1.0 and 1.00 do, that is one row, and none if a row is taken away.
#include "pg/server.hpp"

extern "C" {
#include <common/int.h>
#include <utils/datum.h>
#include <utils/typcache.h>
}

namespace {

struct Ties {
  Oid type;
  // 1 for the greatest value, -1 for the least.
  int direction;
  int64 weight;
  Datum value;
  TypeCacheEntry* about;
  bool has_removal = false;
  bool has_spellings = false;
};

TypeCacheEntry* describe(Oid type) {
  TypeCacheEntry* about = lookup_type_cache(type, TYPECACHE_CMP_PROC_FINFO);
  if (!OidIsValid(about->cmp_proc)) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
            errmsg("type %s has no order", format_type_be(type)));
  }
  return about;
}

void add_tie(Ties& state, const Ties& row) {
  if (pg_add_s64_overflow(state.weight, row.weight, &state.weight)) {
    state.weight = row.weight < 0 ? PG_INT64_MIN : PG_INT64_MAX;
  }
  state.has_removal |= row.has_removal;
  state.has_spellings |=
      row.has_spellings ||
      !datum_image_eq(row.value, state.value, row.about->typbyval, row.about->typlen);
}

Datum add(FunctionCallInfo fcinfo, const Ties& row) {
  MemoryContext group = nullptr;
  if (AggCheckCallContext(fcinfo, &group) == 0) elog(ERROR, "not called as an aggregate");
  Ties* state = PG_ARGISNULL(0) ? nullptr : reinterpret_cast<Ties*>(PG_GETARG_POINTER(0));
  if (state == nullptr) {
    state = static_cast<Ties*>(MemoryContextAlloc(group, sizeof(Ties)));
  } else {
    const int order = DatumGetInt32(
        FunctionCall2Coll(&row.about->cmp_proc_finfo, PG_GET_COLLATION(), row.value, state->value));
    if (order == 0) add_tie(*state, row);
    if (order == 0 || (order > 0) != (row.direction > 0)) PG_RETURN_POINTER(state);
    if (!row.about->typbyval) pfree(DatumGetPointer(state->value));
  }
  *state = row;
  MemoryContext outer = MemoryContextSwitchTo(group);
  state->value = row.about->typlen == -1
                     ? PointerGetDatum(PG_DETOAST_DATUM_COPY(row.value))
                     : datumCopy(row.value, row.about->typbyval, row.about->typlen);
  MemoryContextSwitchTo(outer);
  PG_RETURN_POINTER(state);
}

Datum unchanged(FunctionCallInfo fcinfo) {
  fcinfo->isnull = PG_ARGISNULL(0);
  return PG_GETARG_DATUM(0);
}

Datum add_row(FunctionCallInfo fcinfo, int direction) {
  if (PG_ARGISNULL(1) || PG_ARGISNULL(2)) return unchanged(fcinfo);
  if (fcinfo->flinfo->fn_extra == nullptr) {
    fcinfo->flinfo->fn_extra = describe(get_fn_expr_argtype(fcinfo->flinfo, 1));
  }
  auto* about = static_cast<TypeCacheEntry*>(fcinfo->flinfo->fn_extra);
  const int64 weight = PG_GETARG_INT64(2);
  return add(fcinfo, {about->type_id, direction, weight, PG_GETARG_DATUM(1), about, weight < 0});
}

}  // namespace

extern "C" {

PG_FUNCTION_INFO_V1(incremental_load_ties_add_least);
Datum incremental_load_ties_add_least(PG_FUNCTION_ARGS) { return add_row(fcinfo, -1); }

PG_FUNCTION_INFO_V1(incremental_load_ties_add_greatest);
Datum incremental_load_ties_add_greatest(PG_FUNCTION_ARGS) { return add_row(fcinfo, 1); }

PG_FUNCTION_INFO_V1(incremental_load_ties_combine);
Datum incremental_load_ties_combine(PG_FUNCTION_ARGS) {
  if (PG_ARGISNULL(1)) return unchanged(fcinfo);
  return add(fcinfo, *reinterpret_cast<Ties*>(PG_GETARG_POINTER(1)));
}

PG_FUNCTION_INFO_V1(incremental_load_ties_serialize);
Datum incremental_load_ties_serialize(PG_FUNCTION_ARGS) {
  const Ties& state = *reinterpret_cast<Ties*>(PG_GETARG_POINTER(0));
  const bool by_value = state.about->typbyval;
  const Size size = VARHDRSZ + sizeof(Ties) +
                    datumEstimateSpace(state.value, false, by_value, state.about->typlen);
  auto* bytes = static_cast<bytea*>(palloc(size));
  SET_VARSIZE(bytes, size);
  memcpy(VARDATA(bytes), &state, sizeof(Ties));
  char* rest = VARDATA(bytes) + sizeof(Ties);
  datumSerialize(state.value, false, by_value, state.about->typlen, &rest);
  PG_RETURN_BYTEA_P(bytes);
}

PG_FUNCTION_INFO_V1(incremental_load_ties_deserialize);
Datum incremental_load_ties_deserialize(PG_FUNCTION_ARGS) {
  char* bytes = VARDATA(PG_GETARG_BYTEA_P(0));
  auto* state = static_cast<Ties*>(palloc(sizeof(Ties)));
  memcpy(state, bytes, sizeof(Ties));
  char* rest = bytes + sizeof(Ties);
  bool is_null = false;
  state->value = datumRestore(&rest, &is_null);
  state->about = describe(state->type);
  PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(incremental_load_ties_result);
Datum incremental_load_ties_result(PG_FUNCTION_ARGS) {
  const Ties& state = *reinterpret_cast<Ties*>(PG_GETARG_POINTER(0));
  if (state.has_spellings) PG_RETURN_INT64(state.has_removal ? 0 : 1);
  PG_RETURN_INT64(state.weight);
}
}
