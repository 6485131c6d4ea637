/* The whole interface of the C kernels. cffi reads this file too, so it holds only declarations.
 *
 * Kernels do no I/O, allocate nothing and keep no state. The caller lends them scratch memory,
 * whose size a matching rn_*_work_bytes() gives. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Longest trial that any kernel accepts. */
enum { RN_MAX_TRIAL_S = 300 };

/* Why a whole trial could not be measured. */
enum rn_status {
    RN_OK,
    RN_TOO_SHORT,
    RN_TOO_LONG,
    RN_BAD_TIME,
    RN_HOLE,
    RN_GAP,
    RN_JUMP,
    RN_TOO_FAR,
    RN_TARGET_TOO_FAR,
    RN_NO_MOVEMENT,
    RN_TOO_STRONG,
    RN_NO_REST,
    RN_NO_EFFORT,
};

/* Why one feature of a measured trial has no value. */
enum rn_missing {
    RN_PRESENT,
    RN_NO_PEAK,
    RN_ONE_PEAK,
    RN_NO_TARGET,
    RN_NO_CUE,
    RN_BEFORE_CUE,
    RN_NO_JERK,
    RN_NO_ARM,
    RN_NOT_PLANAR,
    RN_OUT_OF_REACH,
    /* These four are also the faults of a channel. */
    RN_MISSING_CHANNEL,
    RN_LOST_SAMPLES,
    RN_SATURATED,
    RN_FROZEN,
    RN_SHORT_WINDOW,
    RN_CONSTANT,
    RN_NO_DIRECTION,
};

/* ---- Reaching ---- */

/* In lower case and without the prefix, these are the features' public names. */
enum rn_reach_feature {
    RN_DURATION_S,
    RN_MV_M_S,
    RN_NPK,
    RN_SIGMA_S,
    RN_MV_N_M_S,
    RN_CONT_L,
    RN_CONT_N,
    RN_RATIO_AMP_L,
    RN_RATIO_AMP_N,
    RN_RATIO_NPK,

    RN_MV_L_M_S,
    RN_AMP_M_S,
    RN_AMP_L_POS_M_S,
    RN_AMP_L_NEG_M_S,
    RN_AMP_N_POS_M_S,
    RN_AMP_N_NEG_M_S,
    RN_NPK_L_POS,
    RN_NPK_L_NEG,
    RN_NPK_N_POS,
    RN_NPK_N_NEG,
    RN_CONT_AMP_L,
    RN_CONT_AMP_N,
    RN_MD_M,
    RN_OVERLAP,

    RN_PEAK_SPEED_M_S,
    RN_TIME_TO_PEAK_S,
    RN_SPARC,
    RN_LDLJ,
    RN_LDLJ_4HZ,
    RN_EXTENT_M,
    RN_PATH_LENGTH_M,
    RN_PATH_LENGTH_RATIO,
    RN_INITIAL_DIRECTION_ERROR_RAD,
    RN_INITIAL_DISTANCE_RATIO,
    RN_INITIAL_SPEED_RATIO,
    RN_END_POINT_ERROR_M,
    RN_REACTION_TIME_S,

    RN_SHOULDER_START_RAD,
    RN_SHOULDER_END_RAD,
    RN_SHOULDER_EXCURSION_RAD,
    RN_ELBOW_START_RAD,
    RN_ELBOW_END_RAD,
    RN_ELBOW_EXCURSION_RAD,
    RN_FOREARM_EXCURSION_RAD,

    RN_REACH_FEATURES
};

struct rn_reach_setup {
    double filter_hz; /* 1 to 10 */
    bool left;
    bool has_target, has_cue, has_arm;
    double target_m[3];
    double cue_s;
    double shoulder_m[2]; /* of a right arm; x is mirrored for a left one */
    double upper_arm_m, forearm_m;
};

enum { RN_MAX_SUBMOVEMENTS = 64 };

struct rn_submovement {
    double centre, height, sigma;
};

struct rn_reach {
    double value[RN_REACH_FEATURES];
    uint8_t missing[RN_REACH_FEATURES]; /* enum rn_missing */
    double onset_s, end_s;
    /* The first speed peaks: centres as parts of the duration, heights in m/s, sigmas in s. */
    struct rn_submovement pattern[RN_MAX_SUBMOVEMENTS];
    bool starts_moving, ends_moving, target_at_start;
    /* With a status other than RN_OK: when it happened, and its size in seconds or metres. */
    double problem_at_s, problem_size;
};

size_t rn_reach_work_bytes(const double *time_s, size_t n);
size_t rn_sparc_work_bytes(size_t n);

/* Shoulder and elbow angles for n planar positions of a right hand; NaN out of the arm's reach. */
void rn_joint_angles(const double *hand_m, size_t n, const struct rn_reach_setup *arm,
                     double *angles_rad);

/* ---- Generated reaches ---- */

enum { RN_GENERATED_MARGIN = 60 }; /* samples at 200 Hz before the onset, and after the end */

/* The model's parameters in the features' order, but for their count of peaks. */
struct rn_reach_plan {
    double duration_s, mv_m_s, sigma_s, mv_n_m_s, cont_l, cont_n;
    double ratio_amp_l, ratio_amp_n, ratio_npk, distance_m;
    size_t peaks;                         /* 1 to RN_MAX_SUBMOVEMENTS */
    const struct rn_submovement *pattern; /* as in rn_reach; only the ratios matter */
    double start_m[2], heading[2];
    uint64_t seed;
};

struct rn_profile {
    size_t n;
    struct rn_submovement at[128]; /* in samples and m/s; at most twice as many as speed peaks */
};

struct rn_layout {
    struct rn_profile tangential, along, across;
};

size_t rn_generate_work_bytes(size_t rows);

/* ---- Isometric efforts ---- */

/* The catalogue's order: each sensor's features, then each pair's. A sensor has angle series by
 * plane, series and quantity; then magnitudes by quantity; then fits by channel, as fx fy fz |f|
 * tx ty tz |t|. A pair has mi and lag_s of force, then of torque. */
enum {
    RN_SENSORS = 8,
    RN_AXES = 6, /* fx fy fz tx ty tz */
    RN_SENSOR_FEATURES = 412,
    RN_ISOMETRIC_FEATURES = 3408,
};

struct rn_sensor {
    bool present, finds_onset;
    const double *time_s, *values; /* n rows of RN_AXES values, in N and N m */
    size_t n;
    double max_force_n, max_torque_nm;
    uint8_t fault[RN_AXES]; /* enum rn_missing: what the caller knows to be wrong already */
};

struct rn_isometric_setup {
    struct rn_sensor sensor[RN_SENSORS];
    double start_s, end_s;
    double rest_s; /* from the start. With 0, nothing is subtracted and the window is everything */
    double onset_floor_n;
    bool left;
    const uint8_t *wanted; /* a flag for each feature; others may be left unset */
};

struct rn_channel_check {
    enum rn_missing fault;
    double at_s;
};

struct rn_isometric {
    double value[RN_ISOMETRIC_FEATURES];
    uint8_t missing[RN_ISOMETRIC_FEATURES]; /* enum rn_missing */
    struct rn_channel_check channel[RN_SENSORS][RN_AXES];
    size_t faulty_channels;
    double onset_s, window_s;
    /* With a status other than RN_OK: where it happened, and its size in s, N or N m. */
    size_t problem_sensor, problem_axis;
    double problem_at_s, problem_size;
};

size_t rn_isometric_work_bytes(const struct rn_isometric_setup *setup);

/* Checks n samples, stride apart, that should cover from_s to to_s. Times must rise. */
struct rn_channel_check rn_check_channel(const double *time_s, const double *values, size_t n,
                                         size_t stride, double from_s, double to_s);

/* ---- Feature selection ---- */

/* For each feature, its rows' values in rising order with NaN last, and which rows those are. */
struct rn_sorted {
    float *values;
    uint16_t *order;
    size_t features, rows;
};

/* score has a value for each row, negative for those that are left out. */
void rn_rank_test(const struct rn_sorted *table, const float *score, double *z, uint16_t *present);

struct rn_permutations {
    const uint16_t *rows; /* count lists of n ranks: the controls' in order, then the patients' */
    size_t count, max_beaten;
    size_t n, controls;
    int k; /* at most 10, and less than either class */
};

enum rn_classifier { RN_KDE, RN_KNN, RN_LSSVM };

/* The KDE tries variances of 16, 8, 4, ... on standardised features. */
enum { RN_WIDEST_VARIANCE = 16, RN_BANDWIDTHS = 12, RN_NEIGHBOURS = 5 };

/* n subjects, controls first. Rows have stride values: a multiple of 8, and at least n + 8. */
struct rn_search {
    enum rn_classifier classifier;
    size_t n, controls, stride;
    size_t dims;          /* of the subset, with the candidate */
    double width, ridge;  /* the LS-SVM's kernel is exp(-squared distance / (width * dims)) */
    const float *squared; /* n rows of squared distances in the subset; far on the diagonal */
    const float *target, *weight;
};

size_t rn_filter_work_bytes(size_t n);
size_t rn_search_work_bytes(size_t n);

/* ---- Kernel sets ---- */

/* The vectorised kernels, compiled once for each instruction set. */
struct rn_kernels {
    const char *isa;

    /* position_m holds n rows of dims (2 or 3) values. A row that is not finite is a hole. */
    enum rn_status (*reach_features)(const double *time_s, const double *position_m, size_t n,
                                     size_t dims, const struct rn_reach_setup *setup, void *work,
                                     size_t work_bytes, struct rn_reach *out);

    /* Of at least five evenly sampled speeds, none negative. NaN where undefined. */
    double (*sparc)(const double *speed, size_t n, double rate_hz, void *work, size_t work_bytes);
    double (*ldlj)(const double *speed, size_t n);

    /* Writes rows of x and y: the reach's samples and both margins. Also gives its submovements,
     * before and after their amplitudes were solved. */
    void (*generate_reach)(const struct rn_reach_plan *plan, void *work, size_t work_bytes,
                           double *path_m, size_t rows, struct rn_layout *start,
                           struct rn_layout *solved);

    enum rn_status (*isometric_features)(const struct rn_isometric_setup *setup, void *work,
                                         size_t work_bytes, struct rn_isometric *out);

    /* table has out->rows rows. Equal values keep the order in which shuffled lists their rows.
     * It needs the filter's scratch memory. */
    void (*sort_columns)(const double *table, const uint16_t *shuffled, struct rn_sorted *out,
                         void *work, size_t work_bytes);
    /* label is 1 for a control's row, 0 for a patient's and -1 for one that is left out. */
    void (*information_filter)(const struct rn_sorted *table, const int8_t *label,
                               const struct rn_permutations *test, void *work, size_t work_bytes,
                               double *observed, bool *passed);
    void (*score_candidates)(const struct rn_search *search, const float *candidates, size_t count,
                             void *work, size_t work_bytes, double *accuracy, double *error);
};

/* The fastest set that this CPU runs, or the one that every CPU of its family runs. */
const struct rn_kernels *rn_kernels(bool portable);

/* ---- Streams of frames from a device (docs/hardware.md) ---- */

enum rn_format { RN_BRIDGE, RN_BOTA, RN_OPTOFORCE, RN_NETFT, RN_TEXT, RN_SCANS };

/* A sample's row holds these, then its channels. */
enum rn_column { RN_TIME_S, RN_DEVICE_S, RN_NUMBER, RN_FLAGS, RN_CHANNELS };

enum { RN_MAX_CHANNELS = 253, RN_STREAM_BYTES = 8192 };

/* Where a value lies in a scan of fixed layout, as Linux IIO describes it. */
struct rn_element {
    uint16_t offset;
    uint8_t bytes, bits, shift;
    bool big_endian, is_signed;
};

struct rn_stream {
    /* The caller sets these, and zeroes the rest. */
    enum rn_format format;
    size_t channels;
    double rate_hz;        /* as the device was told to sample; 0 if it has counter and clock */
    double clock_hz;       /* of the frames' clock; 0 if they have none */
    unsigned counter_bits; /* 0 if they have no counter */
    unsigned clock_bits;
    uint32_t counter_step; /* falls to 1 as soon as the counter is seen to take smaller steps */
    bool datagrams;        /* each feed is whole frames, and may come late or twice */
    uint16_t flags;        /* set in every row */
    bool checksum;         /* of a line of text */
    size_t scan_bytes;
    const struct rn_element *elements; /* the channels, then the clock if there is one */
    double *rows;
    size_t max_rows;

    /* The caller takes these, and may reset them. */
    size_t samples;      /* rows written */
    bool broken;         /* a row does not follow on from the one before it */
    double least_late_s; /* the least by which a row's arrival came after its time */
    double least_late_at_s;
    uint64_t lost, skipped_bytes;
    size_t other_channels; /* of an intact frame that did not fit */
    size_t other_version;  /* of an intact frame that is not understood */
    uint32_t status;       /* the device's own word, in the latest sample */
    char firmware[33];     /* the version that a bridge reports */
    bool restarted;        /* set it to say that the next frame's stamps do not follow on */

    bool started;
    uint64_t counter, clock, number, ticks;
    double epoch_s, time_s, arrived_s;
    size_t held;
    uint8_t bytes[RN_STREAM_BYTES];
};

/* Decodes and times what arrived by monotonic_s. Takes fewer than n bytes if the rows fill up. */
size_t rn_stream_feed(struct rn_stream *stream, const uint8_t *bytes, size_t n, double monotonic_s);

/* ---- Tables of plain numbers ---- */

/* One more than there are line feeds. */
size_t rn_count_lines(const char *text, size_t bytes);

/* Reads rows of width cells into out, skipping the columns that are not wanted. An empty cell is
 * NaN. Returns the number of rows, or SIZE_MAX at anything else than decimal numbers, which may
 * have quotes or spaces around them. The text must be followed by a zero byte. */
size_t rn_parse_numbers(const char *text, size_t bytes, char delimiter, const uint8_t *wanted,
                        size_t width, double *out, size_t max_rows);
