/* For a program whose argument names a scene. SCENE(name) { ... } defines one as a function. */
#pragma once
#include <stddef.h>
#include <string.h>

struct scene {
    const char *name;
    void (*play)(void);
    const struct scene *next;
};

/* Weak, so that all files of a program share the list. */
__attribute__((weak)) const struct scene *scenes;

#define SCENE(name)                                                                                \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void list_##name(void)                                     \
    {                                                                                              \
        static struct scene scene = {#name, name, NULL};                                           \
        scene.next = scenes;                                                                       \
        scenes = &scene;                                                                           \
    }                                                                                              \
    __attribute__((noinline)) static void name(void)

/* Returns whether there was such a scene. */
static inline int play(const char *name)
{
    const struct scene *scene = scenes;
    while (scene && strcmp(scene->name, name) != 0)
        scene = scene->next;
    if (scene)
        scene->play();
    return scene != NULL;
}
