#include "pg/row_text.hpp"

#include "pg/statement/row_store.hpp"

extern "C" {
#include <funcapi.h>
#include <utils/fmgroids.h>
}

namespace incremental_load::pg {

RowTextScope::RowTextScope() {
  settings_.set_for_generated_sql();
  settings_.set_for_exact_output();
  settings_.set("xmloption", "content");
}

RowText::RowText(const std::vector<TableColumn>& columns)
    : descriptor_(call(BlessTupleDesc, make_descriptor(columns))) {
  call([this] {
    fmgr_info(F_RECORD_IN, &input_);
    fmgr_info(F_RECORD_OUT, &output_);
  });
}

std::string RowText::print(const Datum* values, const bool* nulls) {
  return call([&] {
    HeapTuple row =
        heap_form_tuple(descriptor_, const_cast<Datum*>(values), const_cast<bool*>(nulls));
    return OutputFunctionCall(&output_, HeapTupleGetDatum(row));
  });
}

void RowText::parse(std::string_view text, Datum* values, bool* nulls) {
  call([&] {
    HeapTupleData row{};
    row.t_data = DatumGetHeapTupleHeader(InputFunctionCall(
        &input_, pnstrdup(text.data(), text.size()), RECORDOID, descriptor_->tdtypmod));
    row.t_len = HeapTupleHeaderGetDatumLength(row.t_data);
    heap_deform_tuple(&row, descriptor_, values, nulls);
  });
}

}  // namespace incremental_load::pg
