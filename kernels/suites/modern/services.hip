// The device's C library: each thread builds a list on the heap, and adds it up.
#include <cassert>
#include <cstdio>
#include <cstdlib>

struct Node {
  int value;
  Node* next;
};

__global__ void add_lists(int* sums) {
  Node* list = nullptr;
  for (int value = 1; value <= threadIdx.x; value++) {
    Node* node = (Node*)malloc(sizeof(Node));
    assert(node != nullptr);
    *node = {value, list};
    list = node;
  }
  int sum = 0;
  while (Node* node = list) {
    sum += node->value, list = node->next;
    free(node);
  }
  if (threadIdx.x == 3) printf("the first three add up to %d\n", sum);
  sums[threadIdx.x] = sum;
}
