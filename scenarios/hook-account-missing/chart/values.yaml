# One of ordinary, order, slow and none.
bug: none
