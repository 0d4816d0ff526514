"""General registration tools. Each takes two `Shot`s of one size, reference first, and returns a Field or None.

They get what the default uses: the same mix of colours with the glare filled in and, where they take a mask, the
cervix less the glare. DIS takes none, so `sift_then_tuned_dis` gives it the default's own texture, less the glare.
"""

import tempfile
from functools import cache, cached_property

import cv2
import numpy as np

from cervikit.colposcopy import Field, Reference
from cervikit.colposcopy.photo import Photo, filled, size_of
from cervikit.colposcopy.registration.dense import even_texture, pyramid, vessel_grey
from cervikit.colposcopy.segmentation import bundled_segmenter, cervix_mask


class Shot:
    """A frame and its masks. What a tool makes of a reference is kept, as it would be for a whole sequence."""

    def __init__(self, rgb):
        self.rgb = rgb
        self.size = size_of(rgb)
        self._photo = Photo.of(rgb)
        glare = cv2.resize(self._photo.glare, self.size, interpolation=cv2.INTER_NEAREST_EXACT)
        self.clear = (glare == 0).view(np.uint8)
        self.grey = vessel_grey(filled(rgb, glare))

    @cached_property
    def cervix(self):
        return cervix_mask(bundled_segmenter().probabilities(self._photo), self.size)

    @cached_property
    def clear_cervix(self):
        return self.cervix & self.clear

    @cached_property
    def texture(self):
        """What the default's dense stage compares, as an 8-bit image of the frame's size."""
        level = pyramid(self._photo)[0]
        detail = np.where(level.clear > 0, even_texture(level.log_grey), 0)
        enlarged = cv2.resize(detail, self.size, interpolation=cv2.INTER_CUBIC)
        return np.clip(128 + 40 * enlarged, 0, 255).astype(np.uint8)

    @cached_property
    def prepared(self):
        return Reference(self.rgb)

    @cached_property
    def cervix_features(self):
        return sift_features(self.grey, self.clear_cervix)

    def prepare(self):
        """Do a reference's work now, so that it is not timed."""
        return self.prepared, self.cervix_features, self.texture


unmoved = cache(Field.identity)  # by size, so that no tool is charged for it


def from_flow(flow):
    still = unmoved(size_of(flow))
    x, y = cv2.split(flow.astype(np.float32, order="C", copy=False))
    return Field(still.x + x, still.y + y, size_of(flow))


def from_affine(matrix, before):
    """The affine map, applied after the field `before`."""
    x, y = (by_x * before.x + by_y * before.y + shift for by_x, by_y, shift in matrix.tolist())
    return Field(x, y, before.frame_size)


def ecc(reference, frame):
    matrix = np.eye(2, 3, dtype=np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
    for shrink in (8, 4, 2):
        images_and_masks = (
            cv2.resize(pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            for pixels in (reference.grey, frame.grey, reference.clear_cervix, frame.clear)
        )
        try:
            matrix = cv2.findTransformECCWithMask(*images_and_masks, matrix, cv2.MOTION_AFFINE, criteria)[1]
        except cv2.error:
            return None
        matrix[:, 2] *= 2
    return from_affine(matrix, unmoved(reference.size))


@cache
def medium_dis():
    return cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)


@cache
def tuned_dis():
    """With larger patches, which had the least error on sequences simulated from patients who are not scored."""
    finder = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    finder.setPatchSize(16)
    finder.setPatchStride(6)
    return finder


def dis(reference, frame):
    return from_flow(medium_dis().calc(reference.grey, frame.grey, None))


def sift_features(grey, mask):
    even = cv2.createCLAHE(3, (8, 8)).apply(grey)
    return cv2.SIFT_create(4000, contrastThreshold=0.01).detectAndCompute(even, mask)


def sift_affine(reference, frame):
    reference_points, reference_descriptors = reference.cervix_features
    frame_points, frame_descriptors = sift_features(frame.grey, frame.clear)
    if min(len(reference_points), len(frame_points)) < 4:
        return None
    candidates = cv2.BFMatcher().knnMatch(reference_descriptors, frame_descriptors, 2)
    matches = [best for best, next_best in candidates if best.distance < 0.8 * next_best.distance]
    if len(matches) < 4:
        return None
    sources = np.float32([reference_points[match.queryIdx].pt for match in matches])
    targets = np.float32([frame_points[match.trainIdx].pt for match in matches])
    matrix, inliers = cv2.estimateAffine2D(sources, targets, ransacReprojThreshold=frame.size[1] / 100)
    return None if matrix is None or inliers.sum() < 8 else matrix


def sift(reference, frame):
    matrix = sift_affine(reference, frame)
    return None if matrix is None else from_affine(matrix, unmoved(reference.size))


def sift_then_dis(reference, frame):
    return flow_after(sift_affine(reference, frame), medium_dis(), reference.grey, frame.grey)


def sift_then_tuned_dis(reference, frame):
    return flow_after(sift_affine(reference, frame), tuned_dis(), reference.texture, frame.texture)


def flow_after(matrix, finder, fixed, moving):
    """DIS finds what the affine map leaves over, or all of the motion if there is no map."""
    if matrix is None:
        return from_flow(finder.calc(fixed, moving, None))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    nearer = cv2.warpAffine(moving, matrix, size_of(fixed), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return from_affine(matrix, from_flow(finder.calc(fixed, nearer, None)))


def elastix(reference, frame):
    import itk

    fixed, moving = (itk.image_from_array(shot.grey.astype(np.float32)) for shot in (reference, frame))
    stages = itk.ParameterObject.New()
    for name in ("affine", "bspline"):
        stages.AddParameterMap(stages.GetDefaultParameterMap(name, 4, frame.size[1] / 8))
    with tempfile.TemporaryDirectory() as folder:
        mask = itk.image_from_array(reference.clear_cervix)
        try:
            found = itk.elastix_registration_method(
                fixed, moving, fixed_mask=mask, parameter_object=stages, log_to_console=False
            )[1]
        except RuntimeError:
            return None
        return from_flow(
            itk.array_from_image(itk.transformix_deformation_field(moving, found, output_directory=folder))
        )


def ants_syn(reference, frame):
    import ants

    fixed, moving = (ants.from_numpy(shot.grey.T.astype(np.float32)) for shot in (reference, frame))
    with tempfile.TemporaryDirectory() as folder:
        mask = ants.from_numpy(reference.clear_cervix.T.astype(np.float32))
        found = ants.registration(fixed, moving, "SyN", mask=mask, mask_all_stages=True, outprefix=f"{folder}/")
        path = ants.apply_transforms(fixed, moving, found["fwdtransforms"], compose=f"{folder}/whole")
        return from_flow(ants.image_read(path).numpy().transpose(1, 0, 2))
