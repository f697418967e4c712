#include "monitor/review/reviews.h"
#include "risk/policy/ineffective.h"

#include <event2/event.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "audit/redact_act.h"
#include "backend-api/client/backend.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "monitor/review/control_client.h"
#include "monitor/review/notice.h"
#include "monitor/review/prompt.h"
#include "monitor/review/unanswered.h"
#include "risk/remembered.h"

enum {
    DENIED_KEPT = 64,
    NOTIFY_EVERY_MS = 3000,
    ANCESTOR_BYTES = 200,
    STEP_COMMAND_BYTES = 1024
};

#define NEEDS_APPROVAL "it needs a person's approval"
#define NOBODY_THERE NEEDS_APPROVAL ", and nobody is there"

struct review {
    TAILQ_ENTRY(review) entry;
    struct reviews *reviews;
    struct question question;
    LIST_HEAD(, review_waiter) waiters;
    int64_t deadline_ms;
    struct event *timer;
    struct backend_review *remote;
    struct prompt *prompt;
    bool waits_for_prompt; /* and for nothing else */
    bool in_agent_prompt;
    bool answered; /* its waiters are being told */
};
TAILQ_HEAD(review_list, review);

struct reviews {
    const struct session_info *info;
    struct backend *backend;
    review_screen_fn *screen;
    void *screen_context;
    bool open_to_watchers;
    bool away; /* a prompt went unanswered, and no answer has come since */
    struct review_list waiting, denied;
    size_t waiting_count, denied_count;
    struct strv passes;         /* fingerprints, each good for one retry */
    struct strv earlier_passes; /* those that ended sessions left, as found at launch */
    struct remembered *remembered;
    int dir_fd;
    int64_t notified_ms;
};

int reviews_open(const struct session_info *info, struct backend *backend, struct reviews **out,
                 struct error *err)
{
    struct reviews *reviews = *out = xcalloc(1, sizeof(*reviews));
    reviews->info = info;
    reviews->backend = backend;
    TAILQ_INIT(&reviews->waiting);
    TAILQ_INIT(&reviews->denied);
    reviews->dir_fd = dirs_open_runtime(NULL);
    unanswered_find_passes(reviews->dir_fd, &reviews->earlier_passes);

    auto_free char *path = remembered_usual_path();
    return remembered_open(path, &reviews->remembered, err);
}

void reviews_open_to_watchers(struct reviews *reviews)
{
    reviews->open_to_watchers = true;
}

void reviews_set_screen(struct reviews *reviews, review_screen_fn *show, void *context)
{
    reviews->screen = show;
    reviews->screen_context = context;
}

/* Whether `shadow-wrap approve` is watching. */
static bool is_watched(const struct reviews *reviews)
{
    struct flock lock = { .l_type = F_WRLCK };
    auto_close int fd =
        openat(reviews->dir_fd, CONTROL_WATCHERS, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return reviews->open_to_watchers && fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 &&
           lock.l_type != F_UNLCK;
}

static void tell_watchers(const struct reviews *reviews)
{
    utimensat(reviews->dir_fd, CONTROL_WATCHERS, NULL, AT_SYMLINK_NOFOLLOW);
}

static void review_free(struct review *review)
{
    prompt_withdraw(review->prompt);
    question_free(&review->question);
    free(review);
}

static void forget_denied(struct reviews *reviews, struct review *review)
{
    TAILQ_REMOVE(&reviews->denied, review, entry);
    reviews->denied_count--;
    review_free(review);
}

void reviews_close(struct reviews *reviews)
{
    if (!reviews)
        return;
    while (!TAILQ_EMPTY(&reviews->denied)) {
        unanswered_keep_question(reviews->dir_fd, &TAILQ_FIRST(&reviews->denied)->question,
                                 reviews->info->policy->core.review.remember ==
                                     POLICY_REMEMBER_ALWAYS);
        forget_denied(reviews, TAILQ_FIRST(&reviews->denied));
    }
    for (size_t i = 0; i < reviews->passes.count; i++)
        unanswered_keep_pass(reviews->dir_fd, reviews->passes.items[i]);
    strv_free(&reviews->passes);
    strv_free(&reviews->earlier_passes);
    remembered_free(reviews->remembered);
    close_fd(&reviews->dir_fd);
    free(reviews);
}

bool reviews_take_local_answers(const struct reviews *reviews)
{
    return !reviews->backend || reviews->info->policy->core.review.local_answers;
}

static bool take_item(struct strv *list, const char *item)
{
    for (size_t i = 0; i < list->count; i++) {
        if (text_is(list->items[i], item)) {
            strv_remove(list, i);
            return true;
        }
    }
    return false;
}

bool reviews_recall(struct reviews *reviews, const struct act *act, const struct risk *risk,
                    struct verdict *verdict)
{
    enum policy_remember longest = reviews->info->policy->core.review.remember;
    auto_with(question_free) struct question question = { 0 };
    if (!reviews_take_local_answers(reviews))
        return false;
    question_identify(&question, reviews->info->scorer, act, risk);

    if (longest != POLICY_REMEMBER_NEVER &&
        remembered_covers(reviews->remembered, &question.keys, longest == POLICY_REMEMBER_ALWAYS)) {
        *verdict = (struct verdict){ DECISION_APPROVE, BY_REMEMBERED };
        return true;
    }
    if (take_item(&reviews->passes, question.fingerprint) ||
        (take_item(&reviews->earlier_passes, question.fingerprint) &&
         unanswered_claim_pass(reviews->dir_fd, question.fingerprint))) {
        *verdict = (struct verdict){ DECISION_APPROVE, BY_LOCAL, .note = "approved for a retry" };
        return true;
    }
    return false;
}

static struct review *find(const struct review_list *list, const char *id_or_fingerprint)
{
    struct review *review = NULL;
    TAILQ_FOREACH(review, list, entry)
        if (text_is(review->question.id, id_or_fingerprint) ||
            text_is(review->question.fingerprint, id_or_fingerprint))
            break;
    return review;
}

static void stop_waiting(struct review *review)
{
    struct reviews *reviews = review->reviews;
    TAILQ_REMOVE(&reviews->waiting, review, entry);
    reviews->waiting_count--;
    if (review->timer)
        event_free(take_ptr(&review->timer));
    backend_review_cancel(take_ptr(&review->remote));
    tell_watchers(reviews);
}

static void tell_waiters(struct review *review, struct verdict verdict)
{
    verdict.review_id = review->question.id;
    /* An answer can end another waiter, which then leaves the list. */
    review->answered = true;
    for (struct review_waiter *waiter; (waiter = LIST_FIRST(&review->waiters));) {
        LIST_REMOVE(waiter, entry);
        waiter->review = NULL;
        waiter->answered(&verdict, waiter->context);
    }
}

static void answer_waiters(struct review *review, struct verdict verdict)
{
    stop_waiting(review);
    tell_waiters(review, verdict);
}

static void deny_for_now(struct review *review, const char *why)
{
    struct reviews *reviews = review->reviews;
    auto_free char *note = xasprintf("%s. A person can allow a retry with: shadow-wrap approve %s",
                                     why, review->question.id);
    stop_waiting(review);
    if (reviews->denied_count == DENIED_KEPT)
        forget_denied(reviews, TAILQ_FIRST(&reviews->denied));
    TAILQ_INSERT_TAIL(&reviews->denied, review, entry);
    reviews->denied_count++;
    tell_waiters(review, (struct verdict){ DECISION_DENY, BY_TIMEOUT, .note = note });
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
    struct review *review = context;
    review->reviews->away |= review->waits_for_prompt;
    prompt_withdraw(take_ptr(&review->prompt));
    deny_for_now(review, "nobody answered in time");
}

static void on_prompt_done(enum prompt_result result, void *context)
{
    struct review *review = context;
    prompt_withdraw(take_ptr(&review->prompt));
    if (result != PROMPT_CLOSED)
        (void)reviews_answer(review->reviews, review->question.id, result == PROMPT_APPROVED,
                             ANSWER_ONCE, NULL);
    else if (review->waits_for_prompt && !review->answered && !is_watched(review->reviews))
        deny_for_now(review, NOBODY_THERE);
}

static void on_backend_answer(const struct backend_answer *answer, void *context)
{
    static const enum decided_by by[] = {
        [BACKEND_DECIDED] = BY_BACKEND,
        [BACKEND_TIMED_OUT] = BY_TIMEOUT,
        [BACKEND_FAILED] = BY_FAILURE,
    };
    struct review *review = context;
    review->remote = NULL;
    answer_waiters(review, (struct verdict){
                               .decision = answer->approved ? DECISION_APPROVE : DECISION_DENY,
                               .by = by[answer->how],
                               .reviewer = answer->reviewer,
                               .note = *answer->reason ? answer->reason : NULL,
                           });
    review_free(review);
}

static void ask_backend(struct review *review, const struct process *process, const struct act *act,
                        const struct risk *risk, int64_t timeout_ms)
{
    auto_redaction struct redaction redaction = redaction_of_act(act, risk);
    struct backend_ancestor ancestry[ANCESTRY_MAX];
    auto_strv struct strv commands = { 0 };
    size_t first = ANCESTRY_MAX;
    for (const struct process *above = process->image; above->parent && first;
         above = above->parent->image) {
        if (!above->argv)
            continue;
        strv_push(&commands, redaction_command_line(&redaction, above->argv, ANCESTOR_BYTES));
        ancestry[--first] =
            (struct backend_ancestor){ above->pid, commands.items[commands.count - 1] };
    }

    auto_free char *cwd = redaction_text(&redaction, act->cwd, REDACT_WHOLE);
    auto_free char *host = redaction_text(&redaction, act->host, REDACT_WHOLE);
    auto_step struct step *step =
        steps_find_tool_call(tree_steps(review->reviews->info->tree), act->step)
            ?: step_hold(process->step);
    auto_free char *step_command =
        step ? redaction_text(&redaction, step->command, STEP_COMMAND_BYTES) : NULL;
    auto_free char *local_rule = policy_find_local_rule(review->reviews->info->policy, risk->rule);
    struct act sent = *act;
    sent.cwd = cwd;
    sent.host = host;
    const struct backend_question question = {
        .id = review->question.id,
        .content = review->question.content,
        .act = &sent,
        .risk = risk,
        .ancestry = ancestry + first,
        .ancestry_count = ANCESTRY_MAX - first,
        .step_command = step_command,
        .local_rule = local_rule,
    };
    review->remote = backend_review_start(review->reviews->backend, &question, timeout_ms,
                                          on_backend_answer, review);
}

/* Those that hold no call come in bursts, and are shown at a rate that a person can follow. */
static void show_prompt(struct review *review, const struct risk *risk, enum prompt_form form)
{
    struct reviews *reviews = review->reviews;
    if (!reviews_take_local_answers(reviews) ||
        (form == PROMPT_FOR_RETRY && clock_now_ms() - reviews->notified_ms < NOTIFY_EVERY_MS))
        return;
    reviews->notified_ms = clock_now_ms();
    review->prompt =
        prompt_open(reviews->info, &review->question, risk, form, on_prompt_done, review);
}

static void put(struct review *review, const struct process *process, const struct act *act,
                const struct risk *risk)
{
    struct reviews *reviews = review->reviews;
    int64_t timeout_ms = reviews->info->policy->core.review.timeout_ms;
    review->deadline_ms = clock_now_ms() + timeout_ms;
    bool is_expected = reviews->backend || policy_is_set(reviews->info->policy, "review.timeout") ||
                       is_watched(reviews);
    enum review_showing showing =
        reviews->screen && timeout_ms > 0
            ? reviews->screen(reviews->screen_context, process, &review->question, act, risk)
            : REVIEW_NOT_SHOWN;
    review->in_agent_prompt = showing == REVIEW_IN_AGENT_PROMPT;
    /* A pop-up is on the screen that the person is looking at, and a notification may not be. */
    bool is_in_sight = reviews->info->on_terminal && !reviews->away &&
                       (showing == REVIEW_NOT_SHOWN || getenv("TMUX"));
    if (review->in_agent_prompt)
        show_prompt(review, risk, PROMPT_ON_DESKTOP);
    else if (timeout_ms > 0 && (is_expected || is_in_sight))
        show_prompt(review, risk, PROMPT_EVERYWHERE);
    review->waits_for_prompt = review->prompt && !is_expected && !review->in_agent_prompt;

    if (timeout_ms > 0 && reviews->backend) {
        ask_backend(review, process, act, risk, timeout_ms);
    } else if (review->in_agent_prompt) {
        review->deadline_ms = 0;
    } else if (timeout_ms > 0 && (is_expected || review->prompt)) {
        const struct timeval wait = clock_timeval(timeout_ms);
        review->timer = evtimer_new(reviews->info->loop, on_timeout, review);
        evtimer_add(review->timer, &wait);
    } else if (reviews_take_local_answers(reviews)) {
        show_prompt(review, risk, PROMPT_FOR_RETRY);
        deny_for_now(review, showing == REVIEW_NOT_SHOWN ? NOBODY_THERE : NEEDS_APPROVAL);
        return;
    } else {
        answer_waiters(review, (struct verdict){ DECISION_DENY, BY_TIMEOUT,
                                                 .note = "the review timeout is 0" });
        review_free(review);
        return;
    }
    tell_watchers(reviews);
    if (is_expected)
        notice_tell(process, "waiting up to %lld s for approval of review %s (%s)%s",
                    (long long)(timeout_ms + 999) / 1000, review->question.id, risk->reason,
                    reviews_take_local_answers(reviews)
                        ? "; a person answers with: shadow-wrap approve"
                        : "");
}

static int record_question(struct review *review, const struct act *act, const struct risk *risk,
                           struct error *err)
{
    return audit_log_review(
        review->reviews->info->log, review->question.id, review->question.content,
        AUDIT_FIELDS(AUDIT_NUMBER("pid", act->pid), AUDIT_TEXT("cwd", act->cwd),
                     AUDIT_WORDS("ancestry", act->ancestry), AUDIT_NUMBER("score", risk->score),
                     AUDIT_TEXT("rule", risk->rule), AUDIT_TEXT("reason", risk->reason)),
        err);
}

static void join(struct review *review, struct review_waiter *waiter)
{
    waiter->review = review;
    LIST_INSERT_HEAD(&review->waiters, waiter, entry);
}

void reviews_ask(struct reviews *reviews, struct process *process, const struct act *act,
                 const struct risk *risk, struct review_waiter *waiter)
{
    struct review *review = xcalloc(1, sizeof(*review));
    review->reviews = reviews;
    question_identify(&review->question, reviews->info->scorer, act, risk);

    struct review *same = find(&reviews->waiting, review->question.fingerprint);
    /* A yes in the agent's prompt is for the one call that it shows. */
    if (same && !same->in_agent_prompt) {
        join(same, waiter);
        review_free(review);
        return;
    }

    /* A retry of what was denied keeps its id, so the id that the person was given still works. */
    same = find(&reviews->denied, review->question.fingerprint);
    if (same) {
        memcpy(review->question.id, same->question.id, REVIEW_ID_SIZE);
        forget_denied(reviews, same);
    }
    question_describe(&review->question, reviews->info->id, act, risk);

    struct error err = { "too many reviews are open" };
    if ((int64_t)reviews->waiting_count >= reviews->info->policy->core.review.max_open ||
        record_question(review, act, risk, &err) < 0) {
        review_free(review);
        waiter->answered(&(struct verdict){ DECISION_DENY, BY_FAILURE, .note = err.text },
                         waiter->context);
        return;
    }
    TAILQ_INSERT_TAIL(&reviews->waiting, review, entry);
    reviews->waiting_count++;
    join(review, waiter);
    put(review, process, act, risk);
}

bool reviews_withdraw(struct review_waiter *waiter, char id[REVIEW_ID_SIZE])
{
    struct review *review = take_ptr(&waiter->review);
    if (!review)
        return false;
    memcpy(id, review->question.id, REVIEW_ID_SIZE);
    LIST_REMOVE(waiter, entry);
    if (LIST_EMPTY(&review->waiters) && !review->answered) {
        stop_waiting(review);
        review_free(review);
    }
    return true;
}

void reviews_note_denial(struct reviews *reviews, const struct act *act, const struct risk *risk)
{
    if (!reviews->backend)
        return;
    auto_free char *content = notice_content(act, risk);
    backend_note_denial(reviews->backend, content, act, risk);
}

void reviews_list(const struct reviews *reviews, struct buf *out)
{
    const struct review *review = NULL;
    TAILQ_FOREACH(review, &reviews->waiting, entry)
        question_write(&review->question, "waiting",
                       review->deadline_ms ? clock_ms_until(review->deadline_ms) : -1, out);
    TAILQ_FOREACH(review, &reviews->denied, entry)
        question_write(&review->question, "denied", -1, out);
}

bool reviews_is_open(const struct reviews *reviews, const char *id)
{
    return find(&reviews->waiting, id) || find(&reviews->denied, id);
}

bool reviews_any_is_open(const struct reviews *reviews)
{
    return !TAILQ_EMPTY(&reviews->waiting) || !TAILQ_EMPTY(&reviews->denied);
}

void reviews_deny_for_now(struct reviews *reviews, const char *id)
{
    struct review *review = find(&reviews->waiting, id);
    if (review)
        deny_for_now(review, NEEDS_APPROVAL);
}

void reviews_conclude(struct reviews *reviews, const char *id, struct verdict verdict)
{
    struct review *review = find(&reviews->waiting, id);
    if (review) {
        answer_waiters(review, verdict);
        review_free(review);
    } else if ((review = find(&reviews->denied, id))) {
        forget_denied(reviews, review);
        tell_watchers(reviews);
    }
}

static int remember(struct reviews *reviews, const struct question *question, enum answer_span span,
                    struct error *err)
{
    enum policy_remember longest = reviews->info->policy->core.review.remember;
    if (longest == POLICY_REMEMBER_NEVER ||
        (span == ANSWER_ALWAYS && longest != POLICY_REMEMBER_ALWAYS))
        return error_plain(
            err, -EPERM,
            "the policy (review.remember, set in %s) does not let an answer last that long",
            policy_origin(reviews->info->policy, "review.remember"));
    if (!question->keys.count)
        return error_plain(err, -EPERM,
                           "this act cannot be named narrowly enough to remember: approve it once");

    auto_free char *path = remembered_usual_path();
    auto_strv struct strv ids = { 0 };
    remembered_ids(&question->keys, &ids);
    int result =
        span == ANSWER_ALWAYS ? remembered_save(path, &ids, &question->shown_keys, err) : 0;
    return result < 0 ? result : remembered_add(reviews->remembered, &question->keys, err);
}

int reviews_answer(struct reviews *reviews, const char *id, bool approved, enum answer_span span,
                   struct error *err)
{
    struct review *waiting = find(&reviews->waiting, id);
    struct review *review = waiting ? waiting : find(&reviews->denied, id);
    if (!review)
        return error_plain(err, -ENOENT, "there is no review %s", id);
    if (!reviews_take_local_answers(reviews))
        return error_plain(err, -EPERM, "only the backend answers this session's reviews");
    int result =
        approved && span != ANSWER_ONCE ? remember(reviews, &review->question, span, err) : 0;
    if (result < 0)
        return result;

    reviews->away = false;
    if (waiting) {
        answer_waiters(review,
                       (struct verdict){ approved ? DECISION_APPROVE : DECISION_DENY, BY_LOCAL,
                                         .note = approved ? NULL : "a person said no" });
        review_free(review);
        return 0;
    }
    if (approved && span == ANSWER_ONCE)
        strv_add(&reviews->passes, review->question.fingerprint);
    forget_denied(reviews, review);
    tell_watchers(reviews);
    return 0;
}
