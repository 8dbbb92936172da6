#include "session/settings.h"

#include "base/text.h"
#include "profile/redact.h"
#include "session/speller.h"

void session_settings_init(struct session_settings *settings)
{
    *settings = (struct session_settings){
        .target = {.cgroup_fd = -1},
        .recorder = {.target = &settings->target, .speller = &report_speller},
    };
}

void session_settings_deinit(struct session_settings *settings)
{
    vector_for_each (event, &settings->recorder.events)
        event_deinit(event);
    vector_deinit(&settings->recorder.events);
    target_deinit(&settings->target);
    account_deinit(&settings->account);
}

void session_settings_derive(const struct session_settings *settings,
                             struct session_settings *derived)
{
    const struct target *target = &settings->target;
    *derived = *settings;
    derived->recorder.events = (event_list){0};
    derived->recorder.target = &derived->target;
    derived->target = (struct target){.kind = target->kind,
                                      .threads_only = target->threads_only,
                                      .cgroup = target->cgroup,
                                      .cgroup_fd = -1};
    vector_for_each (id, &target->ids)
        vector_push(&derived->target.ids, *id);
}

void session_settings_deinit_derived(struct session_settings *derived)
{
    vector_deinit(&derived->recorder.events);
    target_deinit(&derived->target);
}

const struct account *session_settings_account(const struct session_settings *settings)
{
    return settings->account.name ? &settings->account : NULL;
}

char *session_settings_describe_target(const struct session_settings *settings)
{
    const struct target *target = &settings->target;
    AUTO_BUFFER struct buffer text = {0};

    if (settings->command) {
        for (char **word = settings->command; *word; word++) {
            buffer_text(&text, word == settings->command ? "" : " ");
            text_shell_word(&text, *word);
        }
        return redact_command(buffer_string(&text));
    }

    if (target->kind == TARGET_CGROUP) {
        buffer_format(&text, "cgroup %s", target->cgroup);
    } else if (target->kind == TARGET_MACHINE) {
        buffer_text(&text, "the whole machine");
    } else {
        buffer_text(&text, target->kind == TARGET_THREADS ? "tid" : "pid");
        vector_for_each (id, &target->ids)
            buffer_format(&text, "%c%d", id == target->ids.items ? ' ' : ',', *id);
    }
    return xstrdup(buffer_string(&text));
}
