/* The questions of a session: those that wait for a person or the backend, and those that were
 * denied because nobody could answer, which a later approval admits on a retry. */
#pragma once

#include "monitor/review/notice.h"
#include "monitor/review/question.h"

struct backend;
struct reviews;

/* One act that waits on a question. */
struct review_waiter {
    void (*answered)(const struct verdict *verdict, void *context);
    void *context;

    struct review *review; /* private */
    LIST_ENTRY(review_waiter) entry;
};

/* Borrows the backend, which may be NULL. Sets `out` even on failure. */
int reviews_open(const struct session_info *info, struct backend *backend, struct reviews **out,
                 struct error *err);
/* From now on the session's socket is served, so someone who watches for reviews can answer. */
void reviews_open_to_watchers(struct reviews *reviews);

enum review_showing {
    REVIEW_NOT_SHOWN,
    REVIEW_IN_AGENT_PROMPT,     /* it waits, for as long as the person takes */
    REVIEW_SHOWN_AFTER_REFUSAL, /* so it need not wait for a notification to be noticed */
};
typedef enum review_showing review_screen_fn(void *context, const struct process *process,
                                             const struct question *question, const struct act *act,
                                             const struct risk *risk);
/* Has each question offered to the agent's own screen, as it is put. */
void reviews_set_screen(struct reviews *reviews, review_screen_fn *show, void *context);
bool reviews_take_local_answers(const struct reviews *reviews);
/* Whether the question waits, or could be approved for a retry. */
bool reviews_is_open(const struct reviews *reviews, const char *id);
bool reviews_any_is_open(const struct reviews *reviews);
/* Denies a question that waits, and keeps it for a later answer. */
void reviews_deny_for_now(struct reviews *reviews, const char *id);
/* Ends the question with this verdict, and withdraws it everywhere. No retry is admitted by it. */
void reviews_conclude(struct reviews *reviews, const char *id, struct verdict verdict);

/* Leaves the questions that were denied unanswered for a later session. */
void reviews_close(struct reviews *reviews);

/* Whether an earlier answer admits the act. One that was given for a single retry is used up. */
bool reviews_recall(struct reviews *reviews, const struct act *act, const struct risk *risk,
                    struct verdict *verdict);
/* Puts the question, or joins an identical one. `answered` is called once, perhaps from here. */
void reviews_ask(struct reviews *reviews, struct process *process, const struct act *act,
                 const struct risk *risk, struct review_waiter *waiter);
/* `answered` will not be called. Returns true, and the id, if a question had been put. */
bool reviews_withdraw(struct review_waiter *waiter, char id[REVIEW_ID_SIZE]);

/* Tells the backend, if there is one, of a denial that was no question. */
void reviews_note_denial(struct reviews *reviews, const struct act *act, const struct risk *risk);

/* Adds each question to a JSON array. */
void reviews_list(const struct reviews *reviews, struct buf *out);
/* A person's answer. -ENOENT if the session has no such question. */
int reviews_answer(struct reviews *reviews, const char *id, bool approved, enum answer_span span,
                   struct error *err);
