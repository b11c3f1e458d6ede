/* Cells on a cubic lattice, each dividing into every vacant neighbour at the rate 1, until there are SIZE of them.
 * Only cells that may still have a vacancy are drawn. Work: the cells. Mean: the time that it took. */
#include "study.h"

enum { SIDE = 151 };
static const int STEPS[6] = {-1, 1, -SIDE, SIDE, -SIDE * SIDE, SIDE * SIDE};

static void run(void) {
    char *taken = calloc(SIDE * SIDE * SIDE, 1);
    int *surface = malloc(size * sizeof(int)), on_surface = 1, cells = 1;
    double *born = malloc(size * sizeof(double)), t = 0;
    taken[surface[0] = SIDE * SIDE * SIDE / 2] = 1;
    while (cells < size) {
        t += exponential() / (6 * on_surface);
        int place = below(on_surface), site = surface[place], target = site + STEPS[below(6)], full = 0;
        if (!taken[target]) {
            taken[target] = 1, surface[on_surface++] = target, born[cells++] = t;
            continue;
        }
        for (int i = 0; i < 6; i++) full += taken[site + STEPS[i]];
        if (full == 6) surface[place] = surface[--on_surface];
    }
    work += cells, total += born[cells - 1], samples++;
    free(taken), free(surface), free(born);
}
