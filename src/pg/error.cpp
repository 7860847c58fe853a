#include "pg/error.hpp"

#include <cstring>
#include <new>
#include <utility>

namespace incremental_load::pg {
namespace {

// What an OnSuccess met, and could not throw from its destructor.
std::exception_ptr failed_release;
const WarningRelay::Handler* warning_handler = nullptr;

std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

MemoryContext context_until_transaction_end() {
  return TopTransactionContext != nullptr ? TopTransactionContext : CurrentMemoryContext;
}

void* allocate_or_null(size_t size) noexcept {
  if (!AllocSizeIsValid(size)) return nullptr;
  return MemoryContextAllocExtended(context_until_transaction_end(), size,
                                    MCXT_ALLOC_NO_OOM | MCXT_ALLOC_ZERO);
}

char* copy_or_null(std::string_view text) noexcept {
  if (text.empty()) return nullptr;
  auto* copy = static_cast<char*>(allocate_or_null(text.size() + 1));
  if (copy != nullptr) text.copy(copy, text.size());
  return copy;
}

ErrorData* describe_error(int sqlstate, std::string_view message, std::string_view hint,
                          std::string_view detail) noexcept {
  auto* data = static_cast<ErrorData*>(allocate_or_null(sizeof(ErrorData)));
  if (data == nullptr) return nullptr;
  data->elevel = ERROR;
  data->sqlerrcode = sqlstate;
  data->message = copy_or_null(message);
  data->hint = copy_or_null(hint);
  data->detail = copy_or_null(detail);
  data->filename = __FILE__;
  data->funcname = kExtensionName;
  return data;
}

void report(int level, const std::string& message, const std::string& hint,
            const std::string& detail) {
  call([&] {
    ereport(level, (errmsg_internal("%s", message.c_str()),
                    detail.empty() ? 0 : errdetail_internal("%s", detail.c_str()),
                    hint.empty() ? 0 : errhint("%s", hint.c_str())));
  });
}

}  // namespace

// The copy has a memory context of its own, so that it outlives whatever the unwinding frees.
struct Error::Original {
  explicit Original(ErrorData* copied) : data(copied) {}
  Original(const Original&) = delete;
  Original& operator=(const Original&) = delete;
  ~Original() {
    if (!released) MemoryContextDelete(GetMemoryChunkContext(data));
  }

  ErrorData* data;
  bool released = false;
};

Error::Error(int sqlstate, std::string message, std::string hint, std::string detail)
    : sqlstate_(sqlstate),
      message_(std::move(message)),
      hint_(std::move(hint)),
      detail_(std::move(detail)) {}

Error::Error(ErrorData* copied)
    : sqlstate_(copied->sqlerrcode),
      message_(text_or_empty(copied->message)),
      hint_(text_or_empty(copied->hint)),
      detail_(text_or_empty(copied->detail)),
      original_(std::make_shared<Original>(copied)) {}

ErrorData* Error::copy_from_server() {
  MemoryContextSwitchTo(
      AllocSetContextCreate(TopMemoryContext, "incremental_load error", ALLOCSET_SMALL_SIZES));
  ErrorData* copied = CopyErrorData();
  FlushErrorState();
  return copied;
}

bool Error::is_ours() const {
  return !original_ || text_or_empty(original_->data->funcname) == kExtensionName;
}

bool Error::is_operational() const {
  const int category = ERRCODE_TO_CATEGORY(sqlstate_);
  return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK ||
         category == ERRCODE_INSUFFICIENT_RESOURCES || category == ERRCODE_SYSTEM_ERROR ||
         category == ERRCODE_CONNECTION_EXCEPTION || sqlstate_ == ERRCODE_LOCK_NOT_AVAILABLE;
}

ErrorData* Error::release_to_server() const noexcept {
  if (!original_) return describe_error(sqlstate_, message_, hint_, detail_);
  MemoryContextSetParent(GetMemoryChunkContext(original_->data), context_until_transaction_end());
  original_->released = true;
  return original_->data;
}

namespace detail {

void call_server(Callback callback, void* closure) {
  MemoryContext context = CurrentMemoryContext;
  ErrorData* volatile failure = nullptr;
  PG_TRY();
  { callback(closure); }
  PG_CATCH();
  {
    failure = Error::copy_from_server();
    MemoryContextSwitchTo(context);
  }
  PG_END_TRY();
  if (failure != nullptr) throw Error(failure);
}

void enter_extension(Callback callback, void* closure) {
  ErrorData* failure = nullptr;
  bool has_context = false;
  try {
    callback(closure);
    throw_failed_release();
    return;
  } catch (const Error& error) {
    failure = error.release_to_server();
    has_context = error.came_from_server();
  } catch (const std::bad_alloc&) {
    failure = nullptr;
  } catch (const std::exception& error) {
    failure = describe_error(ERRCODE_INTERNAL_ERROR, error.what(), {}, {});
  } catch (...) {
    failure = describe_error(ERRCODE_INTERNAL_ERROR, "unknown C++ exception", {}, {});
  }
  failed_release = nullptr;
  // The handler has been left, so the longjmp below crosses no live exception.
  if (failure == nullptr) ereport(ERROR, (errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory")));
  if (has_context) ReThrowError(failure);
  ThrowErrorData(failure);
}

}  // namespace detail

OnSuccess::~OnSuccess() {
  if (std::uncaught_exceptions() != exceptions_at_start_) return;
  try {
    call(release_);
  } catch (...) {
    if (!failed_release) failed_release = std::current_exception();
  }
}

void throw_failed_release() {
  if (failed_release) std::rethrow_exception(std::exchange(failed_release, nullptr));
}

void notice(const std::string& message, const std::string& hint, const std::string& detail) {
  report(NOTICE, message, hint, detail);
}

void warning(const std::string& message, const std::string& hint, const std::string& detail) {
  if (warning_handler != nullptr) return (*warning_handler)(message, hint, detail);
  report(WARNING, message, hint, detail);
}

WarningRelay::WarningRelay(Handler handle)
    : handle_(std::move(handle)), outer_(std::exchange(warning_handler, &handle_)) {}

WarningRelay::~WarningRelay() { warning_handler = outer_; }

}  // namespace incremental_load::pg
