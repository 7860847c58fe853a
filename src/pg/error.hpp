// The border between the server's errors (longjmp) and C++ exceptions, in both directions.
//
// C++ code calls the server through call(), and the server calls C++ through enter(). An Error
// either reaches enter() or is caught by try_subtransaction(): until a transaction or
// subtransaction aborts, the server has not cleaned up after it.
#pragma once

#include <exception>
#include <type_traits>

#include "pg/server.hpp"

namespace incremental_load::pg {

class Error : public std::exception {
 public:
  Error(int sqlstate, std::string message, std::string hint = {}, std::string detail = {});

  // Takes over the error that the server is handling. Only for use inside PG_CATCH.
  static ErrorData* copy_from_server();
  explicit Error(ErrorData* copied);

  const char* what() const noexcept override { return message_.c_str(); }
  int sqlstate() const { return sqlstate_; }
  const std::string& message() const { return message_; }
  const std::string& hint() const { return hint_; }
  const std::string& detail() const { return detail_; }

  // A cancel, a shutdown, a lock or serialization failure or a lack of resources. These say
  // nothing about the data, and must never be swallowed.
  bool is_operational() const;

  // The error as the server raises it, valid until the transaction ends. Null without memory.
  ErrorData* release_to_server() const noexcept;
  bool came_from_server() const { return original_ != nullptr; }
  // This extension threw it, even if it then passed through a callback of the server.
  bool is_ours() const;

 private:
  struct Original;

  int sqlstate_;
  std::string message_;
  std::string hint_;
  std::string detail_;
  std::shared_ptr<Original> original_;
};

namespace detail {
using Callback = void (*)(void*);
void call_server(Callback callback, void* closure);
void enter_extension(Callback callback, void* closure);

template <typename Body>
auto cross(void (*border)(Callback, void*), Body& body) {
  using Result = std::invoke_result_t<Body&>;
  if constexpr (std::is_void_v<Result>) {
    auto run = [&] { body(); };
    border([](void* closure) { (*static_cast<decltype(run)*>(closure))(); }, &run);
  } else {
    static_assert(std::is_trivially_destructible_v<Result>, "a longjmp would skip its destructor");
    Result result{};
    auto run = [&] { result = body(); };
    border([](void* closure) { (*static_cast<decltype(run)*>(closure))(); }, &run);
    return result;
  }
}
}  // namespace detail

// Runs server code, and throws its error as an Error. The body must neither throw nor hold an
// object with a destructor, not even a temporary string.
template <typename Body>
auto call(Body&& body) {
  return detail::cross(detail::call_server, body);
}

// The same for one function: call(get_rel_name, relid).
template <typename Function, typename First, typename... Rest>
auto call(Function&& function, First first, Rest... rest) {
  return call([&] { return function(first, rest...); });
}

// Runs C++ code on behalf of the server, and raises any exception as a server error.
template <typename Body>
auto enter(Body&& body) {
  return detail::cross(detail::enter_extension, body);
}

// Throws the error of an OnSuccess, if one is waiting.
void throw_failed_release();

inline void check_for_interrupts() {
  throw_failed_release();
  if (INTERRUPTS_PENDING_CONDITION()) call([] { CHECK_FOR_INTERRUPTS(); });
}

// For recursive functions: also looks for interrupts.
inline void check_stack() {
  call([] { check_stack_depth(); });
  check_for_interrupts();
}

void notice(const std::string& message, const std::string& hint = {},
            const std::string& detail = {});
void warning(const std::string& message, const std::string& hint = {},
             const std::string& detail = {});

// While it lives, our warnings go to the handler and not to the client.
class WarningRelay {
 public:
  using Handler = std::function<void(const std::string& message, const std::string& hint,
                                     const std::string& detail)>;

  explicit WarningRelay(Handler handle);
  WarningRelay(const WarningRelay&) = delete;
  WarningRelay& operator=(const WarningRelay&) = delete;
  ~WarningRelay();

 private:
  Handler handle_;
  const Handler* outer_;
};

// Gives a server resource back when a scope ends normally. While an exception unwinds it does
// nothing: the server is then in no state to be called, and the abort frees the resource.
// The release is server code, as in call(), and one that is not expected to fail. If it does, its
// error is thrown at the next check for interrupts, and before a subtransaction or enter() ends.
class OnSuccess {
 public:
  explicit OnSuccess(std::function<void()> release) : release_(std::move(release)) {}
  OnSuccess(const OnSuccess&) = delete;
  OnSuccess& operator=(const OnSuccess&) = delete;
  ~OnSuccess();

 private:
  std::function<void()> release_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

// A name in double quotes, as messages show it.
inline std::string quoted(std::string_view name) { return '"' + std::string(name) + '"'; }

}  // namespace incremental_load::pg
