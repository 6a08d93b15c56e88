"""What a recording would cost, and what its checks could catch. Nothing here goes live."""
