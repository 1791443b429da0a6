// All of a frame's tiles, from grey, BGR or NV12 pixels to a network's input: cut, average, normalise.
// engines/preprocess.py is the reference. One thread makes one pixel of one tile.

// The layouts are mirrored by JOB in kernel.py.
struct Patch {
    float x, y, across_x, across_y, along_x, along_y;
    int taps_across, taps_along;   // 0 for a rectangle of whole pixels, which is averaged exactly
};

struct Job {
    int layout;                    // 0: one plane, 1: BGR, 2: NV12, with the chroma pairs after the Y plane
    int columns, rows;             // of the pixels
    int width, height, depth;      // of a tile
    float mix[3][4];               // a tile's channel = mix . (the pixel's three values, 1)
    float scale[3], offset[3];     // the network's input = level * scale + offset
    Patch patches[16];
};

static __device__ float clamped(float level) { return fminf(fmaxf(level, 0.f), 255.f); }

static __device__ float mixed(const Job &job, int channel, const float *values) {
    const float *mix = job.mix[channel];
    return clamped(mix[0] * values[0] + mix[1] * values[1] + mix[2] * values[2] + mix[3]);
}

// How much of source pixel `at` lies in [begin, end), all in units of 1 / `size` of a pixel, so that it is exact.
static __device__ float cover(int at, int size, int begin, int end) {
    const int low = at * size, high = low + size;
    return (float)((high < end ? high : end) - (low > begin ? low : begin));
}

static __device__ void area_mean(
    const unsigned char *frame, const Job &job, const Patch &patch, int column, int row, float *levels
) {
    const bool turned = patch.across_x == 0.f;
    const int rect_width = (int)(patch.across_x + patch.along_x), rect_height = (int)(patch.across_y + patch.along_y);
    const int steps_x = turned ? job.height : job.width, steps_y = turned ? job.width : job.height;
    const int left = (turned ? row : column) * rect_width, right = left + rect_width;
    const int top = (turned ? column : row) * rect_height, bottom = top + rect_height;
    const unsigned char *chroma = frame + job.columns * job.rows;

    for (int y = top / steps_y; y * steps_y < bottom; y++) {
        const int source_y = (int)patch.y + y;
        const float row_weight = cover(y, steps_y, top, bottom);
        for (int x = left / steps_x; x * steps_x < right; x++) {
            const int source_x = (int)patch.x + x, at = source_y * job.columns + source_x;
            float values[3] = {0.f, 0.f, 0.f};
            if (job.layout == 1) {
                values[0] = frame[3 * at], values[1] = frame[3 * at + 1], values[2] = frame[3 * at + 2];
            } else {
                values[0] = frame[at];
                if (job.layout == 2) {
                    const unsigned char *pair = chroma + 2 * (source_y / 2 * ((job.columns + 1) / 2) + source_x / 2);
                    values[1] = pair[0], values[2] = pair[1];
                }
            }
            const float weight = row_weight * cover(x, steps_x, left, right);
            for (int c = 0; c < 3; c++)
                if (c < job.depth) levels[c] += weight * mixed(job, c, values);
        }
    }
    for (int c = 0; c < 3; c++) levels[c] /= (float)rect_width * rect_height;
}

// Adds the bilinear sample at (x, y), where pixel centres lie at halves, to the sums of a plane's channels.
template <int channels>
static __device__ void add_tap(
    const unsigned char *plane, int columns, int rows, float outside, float x, float y, float *sums
) {
    const float left = floorf(x - .5f), top = floorf(y - .5f), right_share = x - .5f - left, low_share = y - .5f - top;
    for (int corner = 0; corner < 4; corner++) {
        const int at_x = (int)left + corner % 2, at_y = (int)top + corner / 2;
        const float weight = (corner % 2 ? right_share : 1.f - right_share) * (corner / 2 ? low_share : 1.f - low_share);
        const bool inside = at_x >= 0 && at_x < columns && at_y >= 0 && at_y < rows;
        for (int c = 0; c < channels; c++)
            sums[c] += weight * (inside ? (float)plane[(at_y * columns + at_x) * channels + c] : outside);
    }
}

static __device__ void tap_mean(
    const unsigned char *frame, const Job &job, const Patch &patch, int column, int row, float *levels
) {
    const unsigned char *chroma = frame + job.columns * job.rows;
    float values[3] = {0.f, 0.f, 0.f};
    for (int j = 0; j < patch.taps_along; j++) {
        const float along = (row + (j + .5f) / patch.taps_along) / job.height;
        for (int i = 0; i < patch.taps_across; i++) {
            const float across = (column + (i + .5f) / patch.taps_across) / job.width;
            const float x = patch.x + across * patch.across_x + along * patch.along_x;
            const float y = patch.y + across * patch.across_y + along * patch.along_y;
            if (job.layout == 1) add_tap<3>(frame, job.columns, job.rows, 0.f, x, y, values);
            else add_tap<1>(frame, job.columns, job.rows, 0.f, x, y, values);
            if (job.layout == 2)
                add_tap<2>(chroma, (job.columns + 1) / 2, (job.rows + 1) / 2, 128.f, x / 2, y / 2, values + 1);
        }
    }
    for (int c = 0; c < 3; c++) values[c] = rintf(values[c] / (patch.taps_across * patch.taps_along));
    for (int c = 0; c < 3; c++)
        if (c < job.depth) levels[c] = mixed(job, c, values);
}

extern "C" __global__ void preprocess(const unsigned char *frame, float *input, unsigned char *tiles, const Job job) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    const int tile = blockIdx.z;
    if (column >= job.width || row >= job.height) return;

    const Patch patch = job.patches[tile];
    float levels[3] = {0.f, 0.f, 0.f};
    if (patch.taps_across) tap_mean(frame, job, patch, column, row, levels);
    else area_mean(frame, job, patch, column, row, levels);

    for (int c = 0; c < 3; c++) {
        if (c >= job.depth) break;
        const float level = rintf(clamped(levels[c]));
        tiles[((tile * job.height + row) * job.width + column) * job.depth + c] = (unsigned char)level;
        input[((tile * job.depth + c) * job.height + row) * job.width + column] = level * job.scale[c] + job.offset[c];
    }
}
