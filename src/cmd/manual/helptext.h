/* The layout of every --help, on standard output. The build reads that text back (topic.h) to write
 * the man pages and the completions, so whatever is printed through here is in those too. */
#pragma once

/* A term, such as a command, with its description beside or below it. */
void helptext_print_entry(const char *term, const char *text);
/* `letter` may be 0. `form` is the long name with its value: "time=TIME", "nice[=N]", "hold". */
void helptext_print_option(char letter, const char *form, const char *text);
/* Indented, on as many lines as they need. */
void helptext_print_words(const char *words);
