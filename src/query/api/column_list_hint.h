// Adds a hint to the server's error for a call of acer.query or acer.match that has no column list.
#pragma once

namespace acer {

// Call it when the library is loaded.
void InstallColumnListHint();

}  // namespace acer
