// What the host's side of the emulation tells the device's side about a tensor map.
#pragma once

// It lies in the map's last 16 bytes, which Hopper does not use, and so goes wherever the map is copied.
struct Fp4checkTensorMapNote {
  enum : unsigned { kOffset = 112, kMagic = 0x34504634 };
  enum : unsigned {
    kFourBits = 1,   // The map counts bytes where its user counts elements.
    kWideAtoms = 2,  // The map has no swizzle, where its user asked for 128B_ATOM_32B.
  };

  unsigned magic;
  unsigned features;
  unsigned box_bytes;  // 0 once the kernel has changed the box.
  unsigned unused;
};
