// The acer index access method's part of loading the library.
#pragma once

namespace acer {

// Registers the index's options and settings.
void InitializeAccessMethod();
// The setting acer.enable_index.
bool IndexesAreEnabled();
// The setting acer.enable_window_filter.
bool WindowFilterIsEnabled();

}  // namespace acer
