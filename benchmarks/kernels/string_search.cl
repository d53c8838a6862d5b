#define MAX_WORD 16

char lower(char c) { return (uchar)(c - 'A') < 26 ? c + ('a' - 'A') : c; }

kernel void find_words(global const char* restrict text, ulong length, global const char* restrict words,
                       int word_count, global uint* restrict counts, global uint* restrict first) {
    int position = get_global_id(0), end = length;
    if (position >= end) return;
    char initial = lower(text[position]);
    for (int w = 0; w < word_count; w++) {
        global const char* word = words + w * MAX_WORD;
        if (word[0] != 0 && word[0] != initial) continue;
        int i = 0;
        while (word[i] != 0 && position + i < end && lower(text[position + i]) == word[i]) i++;
        if (word[i] == 0) {
            atomic_inc(&counts[w]);
            atomic_min(&first[w], (uint)position);
        }
    }
}
