#include <stdio.h>

_Thread_local int variable = 7;
int is_null_after_zero(int);

int main(void) {
    printf("%d\n", is_null_after_zero(0));
}
