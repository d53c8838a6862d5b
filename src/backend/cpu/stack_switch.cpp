#include "backend/cpu/stack_switch.hpp"

#include <xmmintrin.h>

#include <cstdint>
#include <new>

namespace heddle::cpu {
namespace {

/// What the x86-64 ABI has a function preserve, as switch_stack leaves it at the top of a suspended stack.
struct Suspended {
  std::uint32_t sse_control;
  std::uint16_t x87_control;
  std::uintptr_t r15, r14, r13, r12, rbx, rbp;
  void (*resume_at)();
};

/// The first frame of a stack, where unwinders stop. It calls rbx with the Arrival that switch_stack returns.
[[gnu::naked]] void start() {
  asm(R"(
    .cfi_undefined rip
    mov %rax, %rdi
    mov %rdx, %rsi
    call *%rbx
    ud2)");
}

}  // namespace

void* prepare_stack(std::byte* top, void (*entry)(Arrival)) {
  constexpr std::uintptr_t kStackAlignment = 16;
  top -= reinterpret_cast<std::uintptr_t>(top) % kStackAlignment;
  auto* const state = new (top - sizeof(Suspended)) Suspended{};
  state->sse_control = _mm_getcsr();
  asm volatile("fnstcw %0" : "=m"(state->x87_control));
  state->rbx = reinterpret_cast<std::uintptr_t>(entry);
  state->resume_at = start;
  return state;
}

[[gnu::naked]] Arrival switch_stack(void* /*state*/, void* /*data*/) {
  // It ends with a jump, since the processor would predict that a return goes back to the caller.
  asm(R"(
    .irp saved, rbp, rbx, r12, r13, r14, r15
    push %\saved
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \saved, 0
    .endr
    push %rax
    .cfi_adjust_cfa_offset 8
    stmxcsr (%rsp)
    fnstcw 4(%rsp)

    mov %rsp, %rax
    mov %rsi, %rdx
    mov %rdi, %rsp

    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    pop %rcx
    .cfi_adjust_cfa_offset -8
    .irp saved, r15, r14, r13, r12, rbx, rbp
    pop %\saved
    .cfi_adjust_cfa_offset -8
    .cfi_restore \saved
    .endr
    pop %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register rip, rcx
    jmp *%rcx)");
}

}  // namespace heddle::cpu
