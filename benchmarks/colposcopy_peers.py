"""General registration tools. Each takes the reference and a frame, as RGB of one size, and returns a Field or None."""

import tempfile

import cv2
import numpy as np

from cervikit.colposcopy import Field
from cervikit.colposcopy.photo import size_of


def grey(rgb):
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def from_flow(flow):
    still = Field.identity(size_of(flow))
    return Field(still.x + np.float32(flow[..., 0]), still.y + np.float32(flow[..., 1]), size_of(flow))


def from_affine(matrix, size):
    still = Field.identity(size)
    x, y = (by_x * still.x + by_y * still.y + shift for by_x, by_y, shift in matrix.tolist())
    return Field(x, y, size)


def once_for_each_reference(prepare):
    """Keeps what `prepare` made of the last reference, as a tool would that aligns a whole sequence to it."""
    last_reference = None
    prepared = None

    def remembered(reference):
        nonlocal last_reference, prepared
        if reference is not last_reference:
            last_reference = reference
            prepared = prepare(reference)
        return prepared

    return remembered


def ecc(reference, frame):
    matrix = np.eye(2, 3, dtype=np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
    for shrink in (8, 4, 2):
        pair = (
            cv2.resize(grey(rgb), None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            for rgb in (reference, frame)
        )
        try:
            matrix = cv2.findTransformECC(*pair, matrix, cv2.MOTION_AFFINE, criteria)[1]
        except cv2.error:
            return None
        matrix[:, 2] *= 2
    return from_affine(matrix, size_of(reference))


def dis(reference, frame):
    return from_flow(
        cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(grey(reference), grey(frame), None)
    )


def sift_features(rgb):
    clear = cv2.erode((rgb.min(axis=2) < 200).astype(np.uint8), np.ones((9, 9), np.uint8))
    return cv2.SIFT_create(4000, contrastThreshold=0.01).detectAndCompute(
        cv2.createCLAHE(3, (8, 8)).apply(rgb[..., 1].copy()), clear
    )


sift_features_of_reference = once_for_each_reference(sift_features)


def sift(reference, frame):
    reference_points, reference_descriptors = sift_features_of_reference(reference)
    frame_points, frame_descriptors = sift_features(frame)
    candidates = cv2.BFMatcher().knnMatch(reference_descriptors, frame_descriptors, 2)
    matches = [best for best, next_best in candidates if best.distance < 0.8 * next_best.distance]
    if len(matches) < 4:
        return None
    sources = np.float32([reference_points[match.queryIdx].pt for match in matches])
    targets = np.float32([frame_points[match.trainIdx].pt for match in matches])
    matrix, inliers = cv2.estimateAffine2D(sources, targets, ransacReprojThreshold=len(frame) / 100)
    if matrix is None or inliers.sum() < 8:
        return None
    return from_affine(matrix, size_of(reference))


def elastix(reference, frame):
    import itk

    fixed, moving = (itk.image_from_array(grey(rgb).astype(np.float32)) for rgb in (reference, frame))
    stages = itk.ParameterObject.New()
    for name in ("affine", "bspline"):
        stages.AddParameterMap(stages.GetDefaultParameterMap(name, 4, len(frame) / 8))
    with tempfile.TemporaryDirectory() as folder:
        found = itk.elastix_registration_method(fixed, moving, parameter_object=stages, log_to_console=False)[1]
        return from_flow(
            itk.array_from_image(itk.transformix_deformation_field(moving, found, output_directory=folder))
        )


def ants_syn(reference, frame):
    import ants

    fixed, moving = (ants.from_numpy(grey(rgb).T.astype(np.float32)) for rgb in (reference, frame))
    with tempfile.TemporaryDirectory() as folder:
        found = ants.registration(fixed, moving, "SyN", outprefix=f"{folder}/")
        path = ants.apply_transforms(fixed, moving, found["fwdtransforms"], compose=f"{folder}/whole")
        return from_flow(ants.image_read(path).numpy().transpose(1, 0, 2))
