// Tensor maps of 4-bit elements.
#include "tensor_maps.cuh"

namespace fp4check::emulator {

// A coordinate or a length along the map's first dimension, as Hopper must be told it.
FP4CHECK_EMULATED int fp4check_along_rows(const Site* site, char* map, int elements) {
  if (!has(map, Note::kFourBits)) return elements;
  require(elements % 2 == 0, site, FP4CHECK_NOT_MODELLED("an odd number of 4-bit elements along a row"));
  return elements / 2;
}

FP4CHECK_EMULATED void fp4check_require_without(const Site* site, char* map, u32 features) {
  require(!has(map, features & Note::kFourBits), site,
          FP4CHECK_NOT_MODELLED("this instruction on a tensor map of 4-bit elements"));
  require(!has(map, features & Note::kWideAtoms), site,
          FP4CHECK_NOT_MODELLED("this instruction with the swizzle 128B_ATOM_32B"));
}

FP4CHECK_EMULATED void fp4check_forget_box(char* map) {
  if (Note* note = note_of(map)) note->box_bytes = 0;
}

}  // namespace fp4check::emulator
