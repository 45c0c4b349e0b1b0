/* Stands in for git.exe under Wine, by having git.sh run this machine's git. Wine can start a Linux program, but can
 * neither give it a pipe nor wait for it. So everything passes through files in a folder of their own. */
#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static char folder[MAX_PATH];

static FILE *open_in_folder(const char *name, const char *mode) {
    char path[2 * MAX_PATH];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, mode);
}

static void copy(FILE *from, FILE *to) {
    char block[1 << 14];
    for (size_t size; (size = fread(block, 1, sizeof block, from)) > 0;) fwrite(block, 1, size, to);
    fclose(from);
    fclose(to);
}

static void write_word(const wchar_t *word, FILE *to) {
    static char bytes[1 << 17];
    fwrite(bytes, 1, (size_t)WideCharToMultiByte(CP_UTF8, 0, word, -1, bytes, sizeof bytes, NULL, NULL), to);
}

int wmain(int count, wchar_t **words) {
    const char *bridge = getenv("GIT_BRIDGE");
    wchar_t here[MAX_PATH];
    int status = 127;
    if (!bridge || !GetCurrentDirectoryW(MAX_PATH, here)) return status;
    snprintf(folder, sizeof folder, "%s/%lu-%lu", bridge, GetCurrentProcessId(), GetTickCount());
    if (!CreateDirectoryA(folder, NULL)) return status;
    for (int stream = 0; stream < 3; stream++) _setmode(stream, _O_BINARY);

    FILE *file = open_in_folder("words", "wb");
    write_word(here, file);
    for (int index = 1; index < count; index++) write_word(words[index], file);
    fclose(file);
    copy(stdin, open_in_folder("input", "wb"));

    char script[2 * MAX_PATH];
    snprintf(script, sizeof script, "%s/git.sh", bridge);
    _spawnl(_P_NOWAIT, script, script, folder, NULL);
    for (int waited = 0; !(file = open_in_folder("status", "r")); waited++) {
        if (waited > 20000) return status;
        Sleep(3);
    }
    if (fscanf(file, "%d", &status) != 1) return status;
    copy(open_in_folder("output", "rb"), stdout);
    copy(open_in_folder("errors", "rb"), stderr);
    return status;
}
