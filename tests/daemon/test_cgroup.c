/* A control group's cap counts wherever it is set above the process. */
#include <sys/stat.h>
#include <unistd.h>

#include "common/cgroup.h"
#include "tests/support/suite.h"

static const char *const folders[] = {"a", "a/b", "memory", "memory/a"};
static const char *const files[][2] = {
    {"a/memory.max", "2000\n"},
    {"a/b/memory.max", "max\n"},
    {"memory/memory.limit_in_bytes", "9223372036854771712\n"},
    {"memory/a/memory.limit_in_bytes", "3000\n"},
};
static const struct {
    const char *membership;
    uint64_t cap;
} cases[] = {
    {"0::/a/b\n", 2000},
    {"0::/a\n", 2000},
    {"0::/\n", 5000},
    {"5:cpu:/x\n4:memory:/a/b\n0::/other\n", 3000},
};

#define COUNT(list) (int)(sizeof(list) / sizeof *(list))

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

START_TEST(takes_the_least_cap_of_all_parents)
{
    char root[] = "/tmp/saew-cgroup-XXXXXX";
    ck_assert(mkdtemp(root) && chdir(root) == 0);
    for (int i = 0; i < COUNT(folders); i++)
        ck_assert(mkdir(folders[i], S_IRWXU) == 0);
    for (int i = 0; i < COUNT(files); i++)
        write_file(files[i][0], files[i][1]);
    write_file("membership", cases[_i].membership);
    const uint64_t cap = group_memory("membership", root, 5000);
    for (int i = 0; i < COUNT(files); i++)
        unlink(files[i][0]);
    for (int i = COUNT(folders); i-- > 0;)
        rmdir(folders[i]);
    ck_assert(unlink("membership") == 0 && rmdir(root) == 0);
    ck_assert_uint_eq(cap, cases[_i].cap);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cgroup");
    TCase *group = tcase_create("caps");
    tcase_add_loop_test(group, takes_the_least_cap_of_all_parents, 0, COUNT(cases));
    suite_add_tcase(suite, group);
    return suite;
}
