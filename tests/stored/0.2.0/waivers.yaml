- kernel: mine
  gpu: host
  cause: nibble-order
  reason: It names a cause.
