// What the host's side of the emulation tells the device's side about a tensor map.
#pragma once

// It lies in the map's last 16 bytes, which Hopper does not use, and so goes wherever the map is copied.
struct Fp4checkTensorMapNote {
  enum : unsigned { kOffset = 112, kMagic = 0x34504634 };

  unsigned magic;
  unsigned has_four_bits;  // The map counts bytes where its user counts elements.
  unsigned box_bytes;      // 0 once the kernel has changed the box.
  unsigned unused;
};
