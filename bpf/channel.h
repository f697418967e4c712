/* The supervisor's end of a running shadow-wrap-observe. This side needs no libbpf. */
#pragma once

#include "base/error.h"
#include "bpf/decoder.h"

struct channel;

/*
 * Starts the helper that lies beside this program, and returns once its programs are attached.
 * If the helper could not have the capabilities, that is found out without starting it. An error
 * names the cause and the cure. `on_event` gets WIRE_FORK, WIRE_EXEC, WIRE_EXIT and WIRE_CONNECT.
 */
int channel_open(wire_event_fn *on_event, void *context, struct channel **out, struct error *err);

int channel_fd(const struct channel *channel);
pid_t channel_helper_pid(const struct channel *channel);
uint64_t channel_dropped(const struct channel *channel);

/* After an error from either, the channel is good only for closing. */
int channel_read(struct channel *channel, struct error *err);
/* Waits for all that has happened so far; in a storm that outruns us, for a second's worth. */
int channel_drain(struct channel *channel, struct error *err);

/* Ends and reaps the helper. Takes NULL. */
void channel_close(struct channel *channel);
/* The same without waiting, for a caller that is about to end. The helper follows in a moment. */
void channel_leave(struct channel *channel);
