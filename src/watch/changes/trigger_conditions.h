// Keeps the WHEN of a source's triggers ready to run. The server would parse, plan and compile it anew for
// each statement, which takes half as long as inserting a row does.
//
// The executor compiles a trigger's condition only if its place in ResultRelInfo is still empty, so this
// fills the place when a statement starts. Whatever it does not reach, such as COPY and rows that are routed
// to a partition, runs the same condition the server's way.
#pragma once

namespace acer {

// For when the library is loaded.
void KeepTriggerConditions();

}  // namespace acer
