#pragma once

namespace heddle::cpu {

/// Gives an attached debugger a stop like a breakpoint's, for a fault that raises no signal. The process carries on
/// unharmed, whatever traces it.
void stop_in_debugger();

}  // namespace heddle::cpu
