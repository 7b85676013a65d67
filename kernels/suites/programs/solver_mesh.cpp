void heat_the_middle(int* row, int len) { row[len / 2] = 1; }
