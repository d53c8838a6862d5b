#pragma once

#include <functional>

namespace heddle {

/// Starts a thread that lasts as long as the process, and takes none of the signals that are meant for the program.
/// False if the system refuses.
bool start_background_thread(const char* name, std::function<void()> main);

}  // namespace heddle
