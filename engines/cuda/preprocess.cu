// All of a frame's tiles, from grey, BGR or NV12 pixels to the trunk's input: crop, area-average, normalise.
// engines/preprocess.py is the reference. One thread makes one pixel of one tile.

// The layout is mirrored by JOB in kernel.py.
struct Job {
    int layout;                    // 0: one plane, 1: BGR, 2: NV12
    int stride;                    // bytes in a row of pixels
    int chroma_offset, chroma_stride;
    int width, height, depth;      // of a tile
    int turned;                    // swap rows and columns, for a rail that lies across the frame
    float mix[3][4];               // a tile's channel = mix . (the pixel's three values, 1)
    float scale[3], offset[3];     // the trunk's input = level * scale + offset
    int rects[16][4];              // x, y, width, height
};

static __device__ float clamped(float level) { return fminf(fmaxf(level, 0.f), 255.f); }

// How much of source pixel `at` lies in [begin, end), all in units of 1 / `size` of a pixel, so that it is exact.
static __device__ float cover(int at, int size, int begin, int end) {
    const int low = at * size, high = low + size;
    return (float)((high < end ? high : end) - (low > begin ? low : begin));
}

extern "C" __global__ void preprocess(const unsigned char *frame, float *input, unsigned char *tiles, const Job job) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    const int tile = blockIdx.z;
    if (column >= job.width || row >= job.height) return;

    const int rect_x = job.rects[tile][0], rect_y = job.rects[tile][1];
    const int rect_width = job.rects[tile][2], rect_height = job.rects[tile][3];
    const int steps_x = job.turned ? job.height : job.width, steps_y = job.turned ? job.width : job.height;
    const int left = (job.turned ? row : column) * rect_width, right = left + rect_width;
    const int top = (job.turned ? column : row) * rect_height, bottom = top + rect_height;

    float sums[3] = {0.f, 0.f, 0.f};
    for (int y = top / steps_y; y * steps_y < bottom; y++) {
        const unsigned char *pixels = frame + (rect_y + y) * job.stride;
        const float row_weight = cover(y, steps_y, top, bottom);
        for (int x = left / steps_x; x * steps_x < right; x++) {
            const int at = rect_x + x;
            float first, second = 0.f, third = 0.f;
            if (job.layout == 1) {
                first = pixels[3 * at], second = pixels[3 * at + 1], third = pixels[3 * at + 2];
            } else {
                first = pixels[at];
                if (job.layout == 2) {
                    const unsigned char *pair = frame + job.chroma_offset + (rect_y + y) / 2 * job.chroma_stride;
                    second = pair[at & ~1], third = pair[at | 1];
                }
            }
            const float weight = row_weight * cover(x, steps_x, left, right);
            for (int c = 0; c < 3; c++) {
                if (c >= job.depth) break;
                const float mixed = job.mix[c][0] * first + job.mix[c][1] * second + job.mix[c][2] * third;
                sums[c] += weight * clamped(mixed + job.mix[c][3]);
            }
        }
    }

    for (int c = 0; c < 3; c++) {
        if (c >= job.depth) break;
        const float mean = rintf(clamped(sums[c] / ((float)rect_width * rect_height)));
        tiles[((tile * job.height + row) * job.width + column) * job.depth + c] = (unsigned char)mean;
        input[((tile * job.depth + c) * job.height + row) * job.width + column] = mean * job.scale[c] + job.offset[c];
    }
}
