/* conda-forge's pg_config.h claims this header, which glibc has merged into <locale.h>. */
#include <locale.h>
