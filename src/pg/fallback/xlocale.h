// A server that was built against an old glibc, as conda-forge's 18 is, includes this. Newer ones merged it
// away.
#pragma once

#include <locale.h>
