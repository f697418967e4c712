/* Lays the table out as trees of names, one for each place that a path can start at. */
#include "base/shared/places.h"

#include <glob.h>
#include <limits.h>

#include "base/buf.h"
#include "base/formats/glob.h"
#include "base/path.h"
#include "base/shared/places_tree.h"
#include "base/text.h"

#define NODES_IN_BLOCK 256
#define ANY_DEPTH "**/"

/* Words in a file's name that say that it holds no real secret, and those that only suggest it. */
#define TEMPLATE_WORDS "example*|sample*|template|tmpl|tpl|dist|schema|pub*|js|mjs|ts|md"
#define TEST_WORDS "default*|build|test*|ci|enc|version*"
#define SAMPLE_DIRECTORIES                                                                         \
    "fixtures|__fixtures__|testdata|test-data|test_data|test|tests|testing|__tests__|spec|t|"      \
    "example|examples|samples"
/* In these, a file named for secrets is far more often about them. */
#define CODE_DIRECTORIES "src|pkg|lib|locales|i18n|templates|workflows|public|docs"

struct block {
    struct block *next;
    size_t used;
    struct name names[NODES_IN_BLOCK];
};

struct added {
    struct added *next;
    struct place_row row;
    bool overrides;
};

static const struct {
    const char *variable, *below_home;
} moved_directories[] = {
    { "XDG_CONFIG_HOME", ".config" },
    { "XDG_CACHE_HOME", ".cache" },
    { "XDG_DATA_HOME", ".local/share" },
    { "XDG_STATE_HOME", ".local/state" },
};

const char *places_keep(struct places *places, char *text)
{
    strv_push(&places->texts, text);
    return text;
}

static const char *next_piece(const char *text, size_t length)
{
    return text + length + (text[length] != '\0');
}

struct name *places_new_name(struct places *places)
{
    if (!places->blocks || places->blocks->used == NODES_IN_BLOCK) {
        struct block *block = xmalloc(sizeof(*block));
        block->next = places->blocks;
        block->used = 0;
        places->blocks = block;
    }
    return &places->blocks->names[places->blocks->used++];
}

static struct name *add_name(struct places *places, struct name *parent, const char *text,
                             size_t length)
{
    char last = (char)(text[length - 1] == '*' ? 0 : text[length - 1]);
    for (struct name *name = parent->children; name; name = name->sibling)
        if (name->last == last && name->length == length && memcmp(name->text, text, length) == 0)
            return name;
    struct name *name = places_new_name(places);
    *name = (struct name){ .sibling = parent->children,
                           .text = text,
                           .length = (unsigned short)length,
                           .first = (char)(text[0] == '*' ? 0 : text[0]),
                           .last = last,
                           .has_star = memchr(text, '*', length) != NULL };
    return parent->children = name;
}

struct name *places_add_names(struct places *places, struct name *tree, const char *path)
{
    while (*(path += *path == '/') && *path != '|') {
        size_t length = strcspn(path, "/|");
        tree = length ? add_name(places, tree, path, length) : tree;
        path += length;
    }
    return tree;
}

const struct root *places_root_of(const struct places *places, const char *path)
{
    const struct root *best = &places->roots.items[0];
    size_t length = strlen(path);
    for (const struct root *root = best + 1; root < places->roots.items + places->roots.count;
         root++)
        if (root->length > best->length && root->length <= length &&
            (path[root->length] == '/' || !path[root->length]) &&
            memcmp(path, root->path, root->length) == 0)
            best = root;
    return best;
}

void places_add_root(struct places *places, const char *path, struct name *tree, bool is_link)
{
    if (!text_is(path, "/"))
        array_add(&places->roots, (struct root){ path, strlen(path), tree, is_link });
}

static void add_absolute(struct places *places, const struct place_row *row, const char *path)
{
    const struct root *root = places_root_of(places, path);
    places_add_names(places, root->tree, path + root->length)->row = row;
}

/* A value that names the home, a device or several files would make too much of a place. */
static const char *value_of(struct places *places, char *const *environment, const char *name,
                            size_t length)
{
    for (; environment && *environment; environment++) {
        if (**environment != *name || strncmp(*environment, name, length) != 0 ||
            !text_starts(*environment + length, "=/"))
            continue;
        const char *value = places_keep(places, path_clean(xstrdup(*environment + length + 1)));
        bool is_too_wide = path_below(places->home, value) || path_below(value, "/dev") ||
                           TEXT_IN(value, "/tmp", "/var/tmp") || strpbrk(value, ":|*");
        return is_too_wide ? NULL : value;
    }
    return NULL;
}

static void add_path(struct places *places, const struct place_row *row, const char *path,
                     size_t length, char *const *environment)
{
    if (*path == '~') {
        places_add_names(places, &places->in_home, path + 1)->row = row;
    } else if (*path == '/') {
        places_add_names(places, &places->system, path)->row = row;
    } else if (*path == '$') {
        size_t name = strcspn(path, "/|");
        const char *value = value_of(places, environment, path + 1, name - 1);
        if (!value)
            return;
        strv_push(&places->variables, xstrndup(path, length));
        strv_push(&places->variables,
                  xasprintf("%s%.*s", value, (int)(length - name), path + name));
        add_absolute(places, row, places->variables.items[places->variables.count - 1]);
    } else if (text_starts(path, ANY_DEPTH)) {
        struct name *tree = path[length - 1] == '/' ? &places->directories : &places->files;
        places_add_names(places, tree, path + strlen(ANY_DEPTH))->row = row;
    } else {
        places_add_names(places, &places->in_project, path)->row = row;
    }
}

#define FOR_EACH_PATH(row, path, length)                                                           \
    for (const struct place_row *(row) = place_rows; (row)->paths; (row)++)                        \
        for (const char *(path) = (row)->paths; ((length) = strcspn(path, "|")) > 0;               \
             (path) = next_piece(path, length))

struct places *places_new(const char *home, const char *project, char *const *environment)
{
    struct places *places = xcalloc(1, sizeof(*places));
    places->home = places_keep(places, xstrdup(home));
    places->project = path_below(home, project) ? NULL : places_keep(places, xstrdup(project));
    array_add(&places->roots, (struct root){ "", 0, &places->system });
    places_add_root(places, places->home, &places->in_home, false);
    for (size_t i = 0; i < ARRAY_SIZE(moved_directories); i++) {
        const char *variable = moved_directories[i].variable;
        const char *value = value_of(places, environment, variable, strlen(variable));
        struct name *tree =
            places_add_names(places, &places->in_home, moved_directories[i].below_home);
        if (value)
            places_add_root(places, value, tree, false);
    }
    size_t length = 0;
    FOR_EACH_PATH(row, path, length)
    add_path(places, row, path, length, environment);
    return places;
}

void places_free(struct places *places)
{
    if (!places)
        return;
    for (struct block *next; places->blocks; places->blocks = next) {
        next = places->blocks->next;
        free(places->blocks);
    }
    for (struct added *next; places->added; places->added = next) {
        next = places->added->next;
        free(places->added);
    }
    array_free(&places->roots);
    strv_free(&places->texts);
    strv_free(&places->variables);
    free(places);
}

static struct added *add_row(struct places *places, enum place kind, const char *path)
{
    struct added *added = xcalloc(1, sizeof(*added));
    *added = (struct added){ places->added, { kind, places_keep(places, xstrdup(path)) } };
    return places->added = added;
}

void places_add(struct places *places, enum place kind, const char *path, const char *owners)
{
    struct place_row *row = &add_row(places, kind, path)->row;
    row->owners = owners ? places_keep(places, xstrdup(owners)) : NULL;
    if (*path == '/')
        add_absolute(places, row, row->paths);
    else if (*path)
        add_path(places, row, row->paths, strlen(path), NULL);
}

void places_override(struct places *places, enum place kind, const char *pattern)
{
    add_row(places, kind, pattern)->overrides = places->has_overrides = true;
}

unsigned name_kinds(const struct name *tree)
{
    unsigned kinds = tree->row ? PLACE_BIT(tree->row->kind) : 0;
    for (const struct name *name = tree->children; name; name = name->sibling)
        kinds |= name_kinds(name);
    return kinds;
}

struct found {
    const struct place_row *row;
    int weight;
};

/* A deeper name wins, and of two as deep, the one with more that is not a star. */
static void search(const struct name *tree, const char *path, int depth, struct found *found)
{
    size_t length = (size_t)(strchrnul(path, '/') - path);
    for (const struct name *name = tree->children; length && name; name = name->sibling) {
        if (!name_matches(name, path, length))
            continue;
        int weight = depth + (name->has_star ? name->length : NAME_MAX);
        if (name->row && weight > found->weight)
            *found = (struct found){ name->row, weight };
        if (name->children)
            search(name, next_piece(path, length), depth + NAME_MAX + 1, found);
    }
}

const struct place_row *name_find_row(const struct name *tree, const char *relative)
{
    struct found found = { tree->row };
    search(tree, relative + (*relative == '/'), 0, &found);
    return found.row;
}

static bool has_piece(const char *text, const char *separators, const char *patterns)
{
    for (size_t length; *text; text = next_piece(text, length))
        if (glob_any_matches(patterns, text, length = strcspn(text, separators)))
            return true;
    return false;
}

static const struct place_row *row_by_file_name(const struct places *places, const char *relative)
{
    static const struct place_row doubtful = { PLACE_PRIVATE };

    const char *name = path_name(relative);
    const struct place_row *row = name_find_row(&places->files, name);
    if (!row || row->kind < PLACE_SECRET)
        return row;
    if (has_piece(name, ".-_", TEMPLATE_WORDS))
        return NULL;
    bool is_sample = has_piece(name, ".-_", TEST_WORDS) ||
                     has_piece(relative, "/", SAMPLE_DIRECTORIES) ||
                     (row->is_guess && has_piece(relative, "/", CODE_DIRECTORIES));
    return is_sample ? &doubtful : row;
}

static const struct place_row *row_by_name(const struct places *places, const char *relative)
{
    const struct place_row *inside = NULL;
    for (const char *at = relative; *at; at = next_piece(at, strcspn(at, "/"))) {
        const struct place_row *row = name_find_row(&places->directories, at);
        if (row && row->kind == PLACE_SCRATCH)
            return row;
        /* build_tools.py is no output, and a repository in build/ is as disposable as that. */
        bool is_file = row && row->kind == PLACE_OUTPUT && !strchr(at, '/') && strchr(at + 1, '.');
        if (row && !is_file && !(inside && inside->kind == PLACE_OUTPUT))
            inside = row;
        if (text_starts(at, ".git/")) /* where a branch may have any name */
            return inside;
    }
    const struct place_row *row =
        inside && inside->kind == PLACE_OUTPUT ? NULL : row_by_file_name(places, relative);
    return row ? row : inside;
}

/* A project may lie anywhere, even in /tmp or among start-up files, and is then no less somebody's
 * work. So is an editor's whole configuration. Other guarded places in a project stay guarded. */
static bool wins_over_project(const struct places *places, const struct root *root,
                              const struct place_row *row)
{
    if (!row || !(PLACE_BIT(row->kind) & PLACES_GUARDED))
        return false;
    if (PLACE_BIT(row->kind) & (PLACES_OF_LOGINS | PLACE_BIT(PLACE_OWN)))
        return true;
    const struct root *around = places_root_of(places, places->project);
    const char *rest = places->project + around->length;
    const char *name = *rest ? path_name(rest) : around->tree->text;
    if (root == around && name &&
        glob_any_matches(place_editors_folders, name, *rest ? strlen(name) : around->tree->length))
        return false;
    return root->is_link || name_find_row(around->tree, rest) != row;
}

static const struct place_row *find_built_in(const struct places *places, const char *path)
{
    const struct root *root = places_root_of(places, path);
    const char *rest = path + root->length + (path[root->length] == '/');
    const struct place_row *row = name_find_row(root->tree, rest);
    const char *in_project = places->project ? path_below(path, places->project) : NULL;
    if (in_project && !wins_over_project(places, root, row)) {
        row = name_find_row(&places->in_project, in_project);
        return row ? row : row_by_name(places, in_project);
    }
    if (row && row->kind != PLACE_SYSTEM)
        return row;
    const struct place_row *named =
        row ? row_by_file_name(places, rest) : row_by_name(places, rest);
    bool is_installed = row && (!named || named->kind < PLACE_SECRET || named->is_guess ||
                                strstr(rest, "/node_modules/") || strstr(rest, "-packages/"));
    return is_installed ? row : named;
}

const struct place_row *places_find(const struct places *places, const char *path)
{
    const struct place_row *row = find_built_in(places, path);
    if (!places->has_overrides || (row && row->kind == PLACE_OWN))
        return row;
    for (const struct added *added = places->added; added; added = added->next)
        if (added->overrides &&
            (added->row.kind == PLACE_USER || !row || row->kind < PLACE_SECRET) &&
            glob_covers(added->row.paths, path, places->home, places->project))
            return &added->row;
    return row;
}

unsigned name_kinds_below(const struct name *tree, const char *path)
{
    size_t length = strcspn(path += *path == '/', "/");
    unsigned kinds = 0;
    for (const struct name *name = tree->children; name; name = name->sibling) {
        /* Any directory at all might be the one that a lone star stands for. */
        if (length == 0)
            kinds |= name_kinds(name);
        else if (name_matches(name, path, length) && (name->first || name->last || path[length]))
            kinds |= name_kinds_below(name, path + length);
    }
    return kinds;
}

unsigned places_below(const struct places *places, const char *directory)
{
    const struct root *own = places_root_of(places, directory);
    unsigned kinds = name_kinds_below(own->tree, directory + own->length);
    for (size_t i = 1; i < places->roots.count; i++)
        if (&places->roots.items[i] != own && path_below(places->roots.items[i].path, directory))
            kinds |= name_kinds(places->roots.items[i].tree);
    const char *in_project = places->project ? path_below(directory, places->project) : NULL;
    return kinds | (in_project ? name_kinds_below(&places->in_project, in_project) : 0);
}

bool place_is_owner(const struct place_row *row, const char *program)
{
    const char *name = path_name(program);
    return row->owners && glob_any_matches(row->owners, name, strlen(name));
}

static void list_below(const char *directory, const char *path, size_t length, struct strv *out)
{
    auto_buf struct buf pattern = { 0 };
    if (!memchr(path, '*', length)) {
        buf_add_text(&pattern, directory);
        buf_add_char(&pattern, '/');
        buf_add(&pattern, path, length);
        strv_push(out, path_clean(buf_take(&pattern)));
        return;
    }
    for (const char *at = directory; *at; at++) {
        if (strchr("*?[\\", *at))
            buf_add_char(&pattern, '\\');
        buf_add_char(&pattern, *at);
    }
    buf_printf(&pattern, "/%.*s", (int)length, path);
    glob_t found = { 0 };
    if (glob(buf_text(&pattern), 0, NULL, &found) == 0)
        strv_add_all(out, found.gl_pathv);
    globfree(&found);
}

static void list_in_home(const struct places *places, const char *path, size_t length,
                         struct strv *out)
{
    list_below(places->home, path, length, out);
    for (size_t i = 0; i < ARRAY_SIZE(moved_directories); i++) {
        const char *usual = moved_directories[i].below_home, *rest = text_after(path, usual);
        for (size_t j = 0; rest && *rest == '/' && j < places->roots.count; j++) {
            const struct root *root = &places->roots.items[j];
            if (!root->is_link && root->tree->text == path_name(usual))
                list_below(root->path, rest + 1, length - strlen(usual) - 1, out);
        }
    }
}

void places_list(const struct places *places, unsigned kinds, struct strv *out)
{
    size_t length = 0;
    FOR_EACH_PATH(row, path, length)
    {
        if (!(PLACE_BIT(row->kind) & kinds) || row->is_mixed)
            continue;
        if (*path == '~')
            list_in_home(places, path + 2, length - 2, out);
        else if (!strchr("/$*", *path) && places->project)
            list_below(places->project, path, length, out);
        for (size_t i = 0; *path == '$' && i < places->variables.count; i += 2)
            if (glob_star_matches(path, length, places->variables.items[i],
                                  strlen(places->variables.items[i])))
                strv_add(out, places->variables.items[i + 1]);
    }
}

void places_list_names(unsigned kinds, struct strv *out)
{
    size_t length = 0, skip = strlen(ANY_DEPTH);
    FOR_EACH_PATH(row, path, length)
    if ((PLACE_BIT(row->kind) & kinds) && !row->is_guess && *path == '*')
        strv_push(out, xstrndup(path + skip, length - skip - (path[length - 1] == '/')));
}

unsigned place_kinds_by_name(const char *relative)
{
    auto_free char *path = text_lower(xasprintf("/%s", relative));
    bool is_template = has_piece(path_name(path), ".-_", TEMPLATE_WORDS);
    unsigned kinds = 0;
    size_t length = 0;
    FOR_EACH_PATH(row, pattern, length)
    {
        if (*pattern != '*')
            continue;
        const char *name = pattern + strlen(ANY_DEPTH);
        size_t name_length = length - strlen(ANY_DEPTH);
        bool matches = false;
        if (name[name_length - 1] != '/') {
            const char *last = path_name(path);
            matches = glob_star_matches(name, name_length, last, strlen(last)) &&
                      !(is_template && row->kind != PLACE_TOOL_SETTINGS);
        } else {
            char whole[NAME_MAX];
            *(char *)mempcpy(whole, pattern, length) = '\0';
            matches = glob_covers(whole, path, NULL, NULL);
        }
        kinds |= matches ? PLACE_BIT(row->is_guess ? PLACE_PRIVATE : row->kind) : 0;
    }
    return kinds;
}
