// Finds the note in a tensor map.
#pragma once

#include "stop.cuh"
#include "tensor_map_note.h"

namespace fp4check::emulator {

using Note = Fp4checkTensorMapNote;

// Null for a map that code outside the emulation has made.
__device__ __forceinline__ Note* note_of(char* map) {
  auto* note = reinterpret_cast<Note*>(map + Note::kOffset);
  return fresh(note->magic) == Note::kMagic ? note : nullptr;
}

__device__ __forceinline__ bool has(char* map, u32 feature) {
  const Note* note = note_of(map);
  return note != nullptr && (fresh(note->features) & feature) != 0;
}

}  // namespace fp4check::emulator
