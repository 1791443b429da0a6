/* Preloaded, it copies to $SYNCED whatever a program syncs: a file's bytes, or a folder's names. All else is lost. */
#define _GNU_SOURCE
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int fsync(int descriptor) {
    char source[64], partial[4096], kept[4096], block[65536];
    struct stat status;
    if (fstat(descriptor, &status)) return -1;
    snprintf(source, sizeof source, "/proc/self/fd/%d", descriptor);
    snprintf(kept, sizeof kept, "%s/%lu", getenv("SYNCED"), (unsigned long)status.st_ino);
    snprintf(partial, sizeof partial, "%s/partial-%d", getenv("SYNCED"), gettid());
    FILE *copy = fopen(partial, "w");
    if (S_ISDIR(status.st_mode)) {
        DIR *folder = opendir(source);
        for (struct dirent *entry; (entry = readdir(folder));)
            fprintf(copy, "%lu %d %s\n", (unsigned long)entry->d_ino, entry->d_type == DT_DIR, entry->d_name);
        closedir(folder);
    } else {
        FILE *file = fopen(source, "r");
        for (size_t size; (size = fread(block, 1, sizeof block, file));) fwrite(block, 1, size, copy);
        fclose(file);
    }
    fclose(copy);
    return rename(partial, kept);
}

int fdatasync(int descriptor) { return fsync(descriptor); }
