// Smooths a row of temperatures, with its kernel in one file and its plain C++ in another.
#include "check.h"

void smooth(int* row, int rounds);
void heat_the_middle(int* row, int len);

int main(int, char** arguments) {
  int host[64] = {}, *row;
  heat_the_middle(host, 64);
  TRY(hipMalloc(&row, sizeof host));
  TRY(hipMemcpy(row, host, sizeof host, hipMemcpyHostToDevice));
  smooth(row, atoi(arguments[1]));
  TRY(hipMemcpy(host, row, sizeof host, hipMemcpyDeviceToHost));
  for (int i = 0; i < 64; i++)
    if (host[i]) printf("%d: %d\n", i, host[i]);
}
