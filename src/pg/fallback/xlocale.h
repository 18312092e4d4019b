// Stands in for <xlocale.h>, which newer glibc lacks. The headers of a server that was built against an old
// glibc, such as conda-forge's PostgreSQL 18, still include it.
#pragma once

#include <locale.h>
