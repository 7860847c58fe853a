// Preloaded after AddressSanitizer, to start it before any other library's constructor runs. It
// starts at the first malloc; when that is inside newlocale, as with the libraries of Debian's
// server, the lock on the locale is left broken and the server hangs.
#include <cstdlib>

[[gnu::constructor]] static void start_sanitizer() {
  void* volatile block = std::malloc(1);
  std::free(block);
}
