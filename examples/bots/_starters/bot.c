/* A bot as a program, to start from. docs/protocol.md has the protocol.
 *
 *     cc -O2 -o bot bot.c
 *     maumau evaluate cmd:./bot
 *
 * Standard output is for replies alone: print your own messages to stderr.
 * Requests have no spaces, and their fields come in the order asked for, so no JSON library is
 * needed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NUM_CARDS = 32, WISH_C = 32, DRAW = 36, PASS, MAU, MAU_MAU, CATCH, NUM_ACTIONS };
enum { JACK = 4 };

typedef struct {
    int size;
    int items[NUM_ACTIONS];
} List;

static int suit_of(int card) { return card / 8; }
static int rank_of(int card) { return card % 8; }

static int liking(int action, const int lengths[4]) {
    if (action == PASS) return 0;
    if (action == DRAW) return 1;
    if (action >= MAU) return action; /* MAU_MAU is legal only where it is right. */
    if (action >= NUM_CARDS) return lengths[action - WISH_C];
    return rank_of(action) == JACK ? 2 : 3 + lengths[suit_of(action)];
}

/* Stays in its longest suit, and keeps its Jacks for last. */
static int choose(const List *legal, const List *hand) {
    int lengths[4] = {0, 0, 0, 0};
    int best = legal->items[0];
    for (int i = 0; i < hand->size; i++) {
        if (rank_of(hand->items[i]) != JACK) lengths[suit_of(hand->items[i])]++;
    }
    for (int i = 1; i < legal->size; i++) {
        if (liking(legal->items[i], lengths) > liking(best, lengths)) best = legal->items[i];
    }
    return best;
}

/* Reads the next list that follows `key`, and moves `text` past it. Returns whether there is one. */
static int read_list(char **text, const char *key, List *list) {
    char *at = strstr(*text, key);
    if (!at) return 0;
    at = strchr(at, '[') + 1;
    for (list->size = 0; *at != ']'; at += *at == ',') {
        list->items[list->size++] = (int)strtol(at, &at, 10);
    }
    *text = at;
    return 1;
}

/* The next line, however long, or NULL at the end of the input. */
static char *read_line(void) {
    static char *line;
    static size_t room;
    size_t length = 0;
    do {
        if (length + 1 >= room) {
            room = 2 * room + 4096;
            line = (char *)realloc(line, room);
        }
        if (!line || !fgets(line + length, (int)(room - length), stdin)) return NULL;
        length += strlen(line + length);
    } while (line[length - 1] != '\n');
    return line;
}

int main(void) {
    char *request;
    while ((request = read_line())) {
        if (strstr(request, "\"type\":\"hello\"")) {
            /* New matches begin. The request has the "rules", and a "seed" for all chance. */
            puts("{\"protocol\":1,\"fields\":[\"legal_actions\",\"hand\"]}");
        } else {
            List legal, hand;
            const char *comma = "";
            printf("{\"actions\":[");
            while (read_list(&request, "\"legal_actions\"", &legal) &&
                   read_list(&request, "\"hand\"", &hand)) {
                printf("%s%d", comma, choose(&legal, &hand));
                comma = ",";
            }
            puts("]}");
        }
        fflush(stdout); /* Or the reply stays in a buffer, and the time runs out. */
    }
    return 0;
}
