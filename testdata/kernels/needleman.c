// Aligns two DNA sequences by Needleman-Wunsch, keeping the whole table of scores.
#include "kernel.h"

#include <math.h>

enum { MATCH = 2, MISMATCH = -1, GAP = -2 };

static int side;
static int *scores;
static char *first, *second;

HOT void needleman(int n, const char *a, const char *b, int *score)
{
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) {
            int best = score[(i - 1) * n + j - 1] + (a[i] == b[j] ? MATCH : MISMATCH);
            int up = score[(i - 1) * n + j] + GAP, left = score[i * n + j - 1] + GAP;
            if (up > best)
                best = up;
            if (left > best)
                best = left;
            score[i * n + j] = best;
        }
}

void needleman_setup(long bytes)
{
    side = (int)sqrt((double)bytes / 4);
    scores = allocate(side * side, sizeof *scores);
    first = allocate(side, 1);
    second = allocate(side, 1);
    for (int i = 0; i < side; i++) {
        first[i] = "ACGT"[random_below(4)];
        second[i] = "ACGT"[random_below(4)];
        scores[i] = scores[i * side] = i * GAP;
    }
}

double needleman_step(void)
{
    needleman(side, first, second, scores);
    return (double)(side - 1) * (side - 1);
}
