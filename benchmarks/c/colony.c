/* Cells on a cubic lattice, each dividing into every vacant neighbour at the rate 1, until there are SIZE of them.
 * Only cells that may still have a vacancy are drawn. It ends with each cell's site, age and generation.
 * Work: the cells. Mean: their generation. */
#include "study.h"

enum { SIDE = 151, ROW = SIDE + 2, LAYER = ROW * ROW }; /* the walls are sites that are taken */
static const int STEPS[6] = {-1, 1, -ROW, ROW, -LAYER, LAYER};
typedef struct { int site, generation; } Cell;

static void run(void) {
    char *taken = calloc(ROW * LAYER, 1);
    Cell *cells = malloc(size * sizeof(Cell)), *surface = malloc(size * sizeof(Cell));
    double *age = malloc(size * sizeof(double)), t = age[0] = 0;
    int on_surface = 1, count = 1;
    for (int i = 0; i < ROW; i++)
        for (int j = 0; j < ROW; j++)
            for (int wall = 0; wall < ROW; wall += ROW - 1)
                taken[wall + i * ROW + j * LAYER] = taken[i + wall * ROW + j * LAYER] = taken[i + j * ROW + wall * LAYER] = 1;
    cells[0] = surface[0] = (Cell){ROW * LAYER / 2, 0}, taken[ROW * LAYER / 2] = 1;
    while (count < size && on_surface) {
        t += exponential() / (6 * on_surface);
        int place = below(on_surface), site = surface[place].site, target = site + STEPS[below(6)], full = 0;
        if (!taken[target]) {
            taken[target] = 1, age[count] = t;
            cells[count++] = surface[on_surface++] = (Cell){target, surface[place].generation + 1};
            continue;
        }
        for (int i = 0; i < 6; i++) full += taken[site + STEPS[i]];
        if (full == 6) surface[place] = surface[--on_surface];
    }
    for (int i = 0; i < count; i++) {
        int site = cells[i].site - (1 + ROW + LAYER);
        cells[i].site = site % ROW + SIDE * (site / ROW % ROW + SIDE * (site / LAYER)), age[i] = t - age[i];
        total += cells[i].generation;
    }
    __asm__ volatile("" : : "r"(cells), "r"(age) : "memory"); /* or the table that nothing reads would not be made */
    work += count, samples += count;
    free(taken), free(cells), free(surface), free(age);
}
